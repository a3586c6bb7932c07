/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Hands sampled binaries to a collector that asks for them, on a thread of its own. The collector chooses among file
 * ids, and never a path. For any thread.
 */
#pragma once

#include "daemon/symbolize/identity.h"
#include "lib/http.h"

typedef struct remote_files RemoteFiles;

RemoteFiles *remote_files_create(void);
RemoteFiles *remote_files_ref(RemoteFiles *files);
void remote_files_unref(RemoteFiles *files);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RemoteFiles, remote_files_unref)

/* @peer is copied. With NULL, as at first, nothing is sent. */
void remote_files_set_peer(RemoteFiles *files, const struct http_peer *peer);

/* Breaks off what is being sent, for good. */
void remote_files_close(RemoteFiles *files);

/* As symbolizer_add_file() and symbolizer_keep_file(). @fd is the very file behind a sampled mapping. */
void remote_files_add(RemoteFiles *files, const struct identity *identity, int fd);
gboolean remote_files_keep(RemoteFiles *files, const struct identity *identity);

/* Neither does I/O. The second does nothing unless the first is TRUE. */
gboolean remote_files_can_send(RemoteFiles *files, const char *file_id);
void remote_files_send(RemoteFiles *files, const char *file_id);
