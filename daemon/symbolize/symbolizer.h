/* SPDX-License-Identifier: GPL-2.0 */
/* Turns a profile's file ids and offsets into names. It remembers a bounded number of files. For any thread. */
#pragma once

#include "daemon/symbolize/index.h"
#include "daemon/symbolize/kernel_symbols.h"
#include "daemon/symbolize/remote_files.h"
#include "lib/profile.h"

typedef struct symbolizer Symbolizer;

Symbolizer *symbolizer_create(void);
Symbolizer *symbolizer_ref(Symbolizer *symbolizer);
void symbolizer_unref(Symbolizer *symbolizer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Symbolizer, symbolizer_unref)

/* From now on, files are shown to @remote and are not indexed. NULL ends that. */
void symbolizer_divert(Symbolizer *symbolizer, RemoteFiles *remote);

/*
 * Queues a file to be indexed, unless it is known, and returns at once. The caller may close @fd afterwards. Its debug
 * files may be in the root of the first of @tasks that is alive.
 */
void symbolizer_add_file(Symbolizer *symbolizer, const struct identity *identity, int fd, const pid_t *tasks,
			 gsize count);

/* Marks a file as in use, so that others are forgotten first. FALSE if it must be added again. It does no I/O. */
gboolean symbolizer_keep_file(Symbolizer *symbolizer, const struct identity *identity);

/* A reference to the index of a file that was added, or NULL. It waits as symbolizer_name() does. */
SymbolIndex *symbolizer_await_index(Symbolizer *symbolizer, const char *file_id);

/* Names those of @profile's locations that it can. It waits for files in the queue, but not for ever. */
void symbolizer_name(Symbolizer *symbolizer, KernelSymbols *kernel, Profile *profile);
