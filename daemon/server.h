/* SPDX-License-Identifier: GPL-2.0 */
/* A unix socket served from the main loop, on which no client can make us wait. For the main thread. */
#pragma once

#include <glib.h>

#define SERVER_MAX_CLIENTS	 64
#define SERVER_MAX_REQUEST_BYTES (64U << 10)
/* A client that has more than this left to read when more comes is dropped. */
#define SERVER_MAX_BACKLOG_BYTES    (4U << 20)
#define SERVER_MAX_BACKLOG_MESSAGES 64

typedef struct server Server;

/* Given all that a client has sent so far, returns the answer, after which the client is closed, or NULL for more. */
typedef GBytes *(*request_handler)(void *data, const guint8 *request, gsize size);

/* Without a handler, clients only listen. */
Server *server_create(const char *path, request_handler handler, void *handler_data, GError **error);

/* Clients get what their sockets will take at once, and are closed. */
void server_destroy(Server *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Server, server_destroy)

void server_broadcast(Server *server, GBytes *message);

guint server_client_count(const Server *server);
guint64 server_dropped_count(const Server *server);
