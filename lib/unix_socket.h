/* SPDX-License-Identifier: GPL-2.0 */
/* The daemon's two sockets. */
#pragma once

#include <glib.h>

#define RUN_FOLDER     "/run/kstrobe"
#define STREAM_SOCKET  "stream.sock"
#define CONTROL_SOCKET "control.sock"

/* Returns a descriptor or -1. If nobody listens, the error's code is KSTROBE_ERROR_NO_DAEMON. */
int unix_socket_connect(const char *path, GError **error);

/* Returns a non-blocking descriptor or -1. Only our own user may connect. An old socket at @path is replaced. */
int unix_socket_listen(const char *path, GError **error);
