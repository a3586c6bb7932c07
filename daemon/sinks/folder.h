/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Rotating batch files, named NUMBER-TIME.kstrobe. The number orders them, so a clock that is stepped overwrites
 * nothing. The oldest are deleted to keep within a size, and to make room on a full disk.
 */
#pragma once

#include "daemon/sinks/sink.h"

typedef struct folder_sink FolderSink;

/* Makes the folder, and locks it against a second daemon. A file is closed at @file_ns, or an eighth of @max_bytes. */
FolderSink *folder_sink_create(const char *path, guint64 max_bytes, guint64 file_ns, GError **error);
void folder_sink_destroy(FolderSink *folder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FolderSink, folder_sink_destroy)

struct sink *folder_sink_base(FolderSink *folder);

/* For any thread. */
guint64 folder_sink_bytes(const FolderSink *folder);
guint64 folder_sink_unwritten(const FolderSink *folder);
