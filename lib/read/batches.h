/* SPDX-License-Identifier: GPL-2.0 */
/* Batches, one after another: in zstd frames as a file has them, or plain as the stream has them. */
#pragma once

#include "lib/merge.h"
#include "lib/read/input.h"

/* The search for whole batches among damage ends when this much has been read or expanded in vain. */
#define BATCHES_MAX_WASTED_BYTES (1U << 30)

/* Where the first zstd frame in @data begins, or NULL. */
const guint8 *batches_find_frame(const guint8 *data, gsize size);

/* Whether @data begins like a plain stream. */
gboolean batches_look_plain(const guint8 *data, gsize size);

/* Each adds every whole batch to @merger, and warns there of the rest. They fail if there is none. */
gboolean read_framed_batches(Input *input, Merger *merger, GError **error);
gboolean read_plain_batches(Input *input, Merger *merger, GError **error);

/* The next batch of a plain stream, which stays in @input. With its length, it takes @size bytes there. */
Profile *batches_peek_plain(Input *input, gsize *size, GError **error);
