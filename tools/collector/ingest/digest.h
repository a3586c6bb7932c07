/* SPDX-License-Identifier: GPL-2.0 */
/* A batch as the store's rows, with the words that the store may lack. */
#pragma once

#include "lib/batch_message.h"
#include "tools/collector/ingest/writer.h"

#define DIGEST_MAX_DEPTH 32768
/* Stacks share their callers in a batch, and not in the store, so a small batch can stand for many bytes. */
#define DIGEST_MAX_WORD_BYTES ((gsize)256 << 20)

/* @word_bytes counts those of one request. Fails with an HTTP_ERROR past a limit. The entries' times are left out. */
struct store_batch *digest_batch(const BatchMessage *message, Writer *writer, gsize *word_bytes, GError **error);

/* Its middle. */
gint64 digest_time_ms(const BatchMessage *message);
