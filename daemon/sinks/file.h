/* SPDX-License-Identifier: GPL-2.0 */
/* One recording in one file. If that cannot take a batch, the rest is rescued into the temporary folder. */
#pragma once

#include "daemon/sinks/sink.h"

typedef struct file_sink {
	struct sink sink;
	char *path;
	int fd;
	guint64 bytes;
	gint failure; /* the first errno; any thread may read it atomically */
	char *rescue_path;
	gboolean rescue_failed;
} FileSink;

/* "-" is standard output. A file that is already there is kept as PATH.old. */
FileSink *file_sink_create(const char *path, GError **error);

/* After the last batch. Fails if any of them is not in the file, and says where they are. */
gboolean file_sink_finish(FileSink *file, GError **error);

void file_sink_destroy(FileSink *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FileSink, file_sink_destroy)
