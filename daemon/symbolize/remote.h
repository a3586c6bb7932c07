/* SPDX-License-Identifier: GPL-2.0 */
/* Names batches by asking a collector's symbol service, in place of a symbolizer. For any thread. */
#pragma once

#include "daemon/symbolize/symbolizer.h"

typedef struct remote Remote;

/* @symbolizer must outlast it. */
Remote *remote_create(Symbolizer *symbolizer);
void remote_destroy(Remote *remote);

/* With a @peer, the symbolizer indexes no more files; with NULL it does again. */
void remote_configure(Remote *remote, const struct http_peer *peer, gboolean may_send_files);

/* What @peer does not name in time stays unnamed, with a notice. @kernel names the kernel's code. */
void remote_name(Remote *remote, const struct http_peer *peer, KernelSymbols *kernel, Profile *batch);
