/* SPDX-License-Identifier: GPL-2.0 */
/* A unix socket served from the main loop, on which no client can make us wait. For the main thread. */
#pragma once

#include <glib.h>
#include <sys/socket.h>

#define SERVER_MAX_CLIENTS	 64
#define SERVER_MAX_REQUEST_BYTES (64U << 10)
/* A client that has more than this left to read when more comes is dropped. */
#define SERVER_MAX_BACKLOG_BYTES    (4U << 20)
#define SERVER_MAX_BACKLOG_MESSAGES 64

/* The same for the answers to one request. */
#define SERVER_MAX_ANSWER_BYTES (64U << 20)

typedef struct server Server;
typedef struct client Client;

/* Is given all that a client has sent so far. Returns FALSE to wait for more. */
typedef gboolean (*request_handler)(void *data, Client *client, const guint8 *request, gsize size);

/* Without a handler, clients only listen. */
Server *server_create(const char *path, request_handler handler, void *handler_data, GError **error);

/* Clients get what their sockets will take at once, and are closed. */
void server_destroy(Server *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Server, server_destroy)

/* Lets this group connect too or, with -1, nobody but our own user. */
gboolean server_share(Server *server, gid_t group, GError **error);

void server_broadcast(Server *server, GBytes *message);

guint server_client_count(const Server *server);
guint64 server_dropped_count(const Server *server);

/* None of these closes the client at once. */
void client_send(Client *client, GBytes *message);

/* It is closed when it has read all. The caller hears no more of it. */
void client_finish(Client *client);

/* Until then, @handler hears when it shuts its sending side, and when it is gone. */
void client_follow(Client *client, void (*handler)(void *data, gboolean is_gone), void *data);

/* As the kernel noted them when it connected. */
struct ucred client_credentials(const Client *client);
gboolean client_is_in_group(const Client *client, gid_t group);
