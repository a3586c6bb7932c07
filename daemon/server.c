// SPDX-License-Identifier: GPL-2.0
#include "daemon/server.h"

#include <errno.h>
#include <glib-unix.h>
#include <sys/stat.h>

#include "lib/error.h"
#include "lib/unix_socket.h"

#define REQUEST_TIMEOUT_S 10
#define ANSWER_TIMEOUT_S  60

struct server {
	char *path;
	int fd;
	guint watch;
	request_handler handler;
	void *handler_data;
	GQueue clients;
	guint64 dropped;
};

struct client {
	Server *server;
	int fd;
	guint watch, timeout;
	GByteArray *request; /* NULL if none is awaited */
	GQueue unsent;	     /* of GBytes */
	gsize sent_bytes;    /* of the first of those */
	gsize unsent_bytes;
	gboolean is_finished, has_shut;
	void (*follower)(void *data, gboolean is_gone);
	void *follower_data;
};

static void close_client(struct client *client)
{
	if (client->follower)
		client->follower(client->follower_data, TRUE);
	g_queue_remove(&client->server->clients, client);
	g_clear_handle_id(&client->watch, g_source_remove);
	g_clear_handle_id(&client->timeout, g_source_remove);
	close(client->fd);
	g_clear_pointer(&client->request, g_byte_array_unref);
	g_queue_clear_full(&client->unsent, (GDestroyNotify)g_bytes_unref);
	g_free(client);
}

static void enqueue(struct client *client, GBytes *message)
{
	g_queue_push_tail(&client->unsent, g_bytes_ref(message));
	client->unsent_bytes += g_bytes_get_size(message);
}

/* These two return FALSE when the client is to be closed. */
static gboolean receive(struct client *client)
{
	guint8 chunk[4096];
	ssize_t got = recv(client->fd, chunk, sizeof(chunk), 0);

	if (!got && !client->request) {
		client->has_shut = TRUE;
		if (client->follower)
			client->follower(client->follower_data, FALSE);
		return TRUE;
	}
	if (got <= 0 || !client->request)
		return got > 0 || (got < 0 && errno == EAGAIN);

	g_byte_array_append(client->request, chunk, got);
	if (!client->server->handler(client->server->handler_data, client, client->request->data, client->request->len))
		return client->request->len <= SERVER_MAX_REQUEST_BYTES;
	g_clear_pointer(&client->request, g_byte_array_unref);
	if (!client->is_finished)
		g_clear_handle_id(&client->timeout, g_source_remove);
	return TRUE;
}

static gboolean send_unsent(struct client *client)
{
	for (GBytes *message; (message = g_queue_peek_head(&client->unsent));) {
		gsize size;
		const guint8 *bytes = g_bytes_get_data(message, &size);
		ssize_t sent = send(client->fd, bytes + client->sent_bytes, size - client->sent_bytes, MSG_NOSIGNAL);

		if (sent < 0)
			return errno == EAGAIN;
		client->unsent_bytes -= sent;
		client->sent_bytes += sent;
		if (client->sent_bytes == size) {
			g_bytes_unref(g_queue_pop_head(&client->unsent));
			client->sent_bytes = 0;
		}
	}
	return !client->is_finished;
}

static gboolean on_client(int fd, GIOCondition condition, void *data);

static void watch(struct client *client)
{
	gboolean reads = client->server->handler && !client->has_shut,
		 writes = client->unsent_bytes || client->is_finished;

	g_clear_handle_id(&client->watch, g_source_remove);
	client->watch = g_unix_fd_add(client->fd, G_IO_HUP | (reads ? G_IO_IN : 0) | (writes ? G_IO_OUT : 0), on_client,
				      client);
}

static void serve(struct client *client)
{
	if (send_unsent(client))
		watch(client);
	else
		close_client(client);
}

static gboolean on_client(int fd G_GNUC_UNUSED, GIOCondition condition, void *data)
{
	struct client *client = data;

	client->watch = 0;
	if ((condition & (G_IO_HUP | G_IO_ERR)) || ((condition & G_IO_IN) && !receive(client)))
		close_client(client);
	else
		serve(client);
	return G_SOURCE_REMOVE;
}

static gboolean on_timeout(void *data)
{
	struct client *client = data;

	client->timeout = 0;
	close_client(client);
	return G_SOURCE_REMOVE;
}

static gboolean on_connection(int listener, GIOCondition condition G_GNUC_UNUSED, void *data)
{
	int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	Server *server = data;
	struct client *client;

	if (fd >= 0 && server->clients.length == SERVER_MAX_CLIENTS) {
		close(fd);
	} else if (fd >= 0) {
		client = g_new(struct client, 1);
		*client = (struct client){ .server = server, .fd = fd };
		if (server->handler) {
			client->request = g_byte_array_new();
			client->timeout = g_timeout_add_seconds(REQUEST_TIMEOUT_S, on_timeout, client);
		}
		g_queue_push_tail(&server->clients, client);
		serve(client);
	}
	return G_SOURCE_CONTINUE;
}

Server *server_create(const char *path, request_handler handler, void *handler_data, GError **error)
{
	int fd = unix_socket_listen(path, error);
	Server *server;

	if (fd < 0)
		return NULL;
	server = g_new(Server, 1);
	*server = (Server){ .path = g_strdup(path), .fd = fd, .handler = handler, .handler_data = handler_data };
	server->watch = g_unix_fd_add(fd, G_IO_IN, on_connection, server);
	return server;
}

void server_destroy(Server *server)
{
	while (server->clients.length) {
		send_unsent(g_queue_peek_head(&server->clients));
		close_client(g_queue_peek_head(&server->clients));
	}
	g_source_remove(server->watch);
	unlink(server->path);
	close(server->fd);
	g_free(server->path);
	g_free(server);
}

gboolean server_share(Server *server, gid_t group, GError **error)
{
	return (!chown(server->path, -1, group) && !chmod(server->path, group == (gid_t)-1 ? 0600 : 0660)) ||
	       error_errno(error, "cannot give %s to its group", server->path);
}

void server_broadcast(Server *server, GBytes *message)
{
	for (GList *link = server->clients.head, *next; link; link = next) {
		struct client *client = link->data;

		next = link->next;
		if (client->unsent_bytes <= SERVER_MAX_BACKLOG_BYTES &&
		    client->unsent.length <= SERVER_MAX_BACKLOG_MESSAGES) {
			enqueue(client, message);
			serve(client);
		} else {
			notice("a reader of %s fell too far behind, and was disconnected", server->path);
			server->dropped++;
			close_client(client);
		}
	}
}

guint server_client_count(const Server *server)
{
	return server->clients.length;
}

guint64 server_dropped_count(const Server *server)
{
	return server->dropped;
}

void client_send(Client *client, GBytes *message)
{
	if (client->unsent_bytes > SERVER_MAX_ANSWER_BYTES) {
		shutdown(client->fd, SHUT_RDWR);
		return;
	}
	enqueue(client, message);
	watch(client);
}

void client_finish(Client *client)
{
	client->is_finished = TRUE;
	client->follower = NULL;
	client->timeout = client->timeout ?: g_timeout_add_seconds(ANSWER_TIMEOUT_S, on_timeout, client);
	watch(client);
}

void client_follow(Client *client, void (*handler)(void *data, gboolean is_gone), void *data)
{
	client->follower = handler;
	client->follower_data = data;
}

struct ucred client_credentials(const Client *client)
{
	struct ucred credentials = { 0, (uid_t)-1, (gid_t)-1 };

	getsockopt(client->fd, SOL_SOCKET, SO_PEERCRED, &credentials, &(socklen_t){ sizeof(credentials) });
	return credentials;
}

gboolean client_is_in_group(const Client *client, gid_t group)
{
	socklen_t size = NGROUPS_MAX * sizeof(gid_t);
	g_autofree gid_t *groups = g_malloc(size);

	if (getsockopt(client->fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size))
		size = 0;
	for (gsize i = 0; i < size / sizeof(*groups); i++)
		if (groups[i] == group)
			return TRUE;
	return client_credentials(client).gid == group;
}
