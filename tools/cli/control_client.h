/* SPDX-License-Identifier: GPL-2.0 */
/* Our side of the daemon's control socket. */
#pragma once

#include "kstrobe/v1/control.pb-c.h"
#include "lib/protobuf.h"
#include "lib/read/input.h"
#include "lib/unix_socket.h"

#define DEFAULT_CONTROL_SOCKET RUN_FOLDER "/" CONTROL_SOCKET

/* Sends @request. @fd is set to the socket, which the result owns. With @timeout_s, a silent daemon is an error. */
Input *control_client_open(const char *path, const Kstrobe__V1__Request *request, int timeout_s, int *fd,
			   GError **error);

/* The daemon's refusal is an error too, as is the socket's end. */
const Kstrobe__V1__Response *control_client_read(Input *input, MessagePool *pool, GError **error);

const Kstrobe__V1__Status *control_client_status(const char *path, MessagePool *pool, GError **error);
