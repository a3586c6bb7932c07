// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/http_server.h"

#include <fcntl.h>
#include <gio/gio.h>
#include <glib/gstdio.h>
#include <microhttpd.h>

#include "daemon/sinks/append.h"
#include "lib/error.h"
#include "lib/read/text_file.h"
#include "tools/collector/access.h"
#include "tools/collector/routes.h"

#define MAX_CONNECTIONS 900U
#define IDLE_TIMEOUT_S	30U
/* For a connection's headers, and for those of its answer. */
#define CONNECTION_BYTES ((size_t)64 << 10)
#define MAX_NOTICES	 12
#define MAX_NOTICE_BYTES 1024
/* Of all bodies in memory together. */
#define MAX_HELD_BYTES ((gssize)1 << 30)

struct http_server {
	Collector *collector;
	GSocketAddress *address;
	gboolean is_loopback;
	char *certificate, *key;
	struct MHD_Daemon *http;
	gssize held_bytes; /* atomic */
};

struct exchange {
	Request request;
	const struct route *route;
	gssize held_bytes;
	GError *error; /* the first */
};

static const char *header(struct MHD_Connection *connection, const char *name)
{
	return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static enum MHD_Result take_parameter(void *data, enum MHD_ValueKind kind G_GNUC_UNUSED, const char *name,
				      const char *value)
{
	struct exchange *exchange = data;
	g_auto(GStrv) known = g_strsplit(exchange->route->parameters ?: "", " ", -1);

	if (!g_strv_contains((const char *const *)known, name))
		return error_usage(&exchange->error, "%s has no parameter '%s'; it takes: %s", exchange->route->path,
				   name, exchange->route->parameters ?: "none");
	request_add_parameter(&exchange->request, name, value ?: "");
	return MHD_YES;
}

/* A body must state its length, so that all that can be refused is refused before it is sent. */
static gboolean admit_body(HttpServer *server, struct MHD_Connection *connection, struct exchange *exchange)
{
	guint64 bytes = g_ascii_strtoull(header(connection, MHD_HTTP_HEADER_CONTENT_LENGTH) ?: "0", NULL, 10);
	const struct route *route = exchange->route;
	g_autofree char *path = NULL;

	if (header(connection, MHD_HTTP_HEADER_TRANSFER_ENCODING))
		return http_fail(&exchange->error, 411, "a body needs a Content-Length");
	if (bytes > route->max_body_bytes)
		return http_fail(&exchange->error, 413, "%s takes a body of at most %" G_GUINT64_FORMAT " bytes",
				 route->path, route->max_body_bytes);
	if (route->takes_file) {
		exchange->request.body_fd = g_file_open_tmp("kstrobe-upload-XXXXXX", &path, &exchange->error);
		return exchange->request.body_fd >= 0 && !g_unlink(path);
	}

	exchange->held_bytes = (gssize)bytes;
	return g_atomic_pointer_add(&server->held_bytes, exchange->held_bytes) + exchange->held_bytes <=
		       MAX_HELD_BYTES ||
	       error_failed(&exchange->error, "the collector is busy; try again");
}

static struct exchange *begin(HttpServer *server, struct MHD_Connection *connection, const char *method,
			      const char *path)
{
	struct exchange *exchange = g_new0(struct exchange, 1);
	const struct credentials credentials = { header(connection, MHD_HTTP_HEADER_AUTHORIZATION),
						 header(connection, MHD_HTTP_HEADER_HOST), header(connection, "Origin"),
						 header(connection, "Sec-Fetch-Site") };

	request_init(&exchange->request);
	exchange->route = routes_find(method, path, &exchange->error);
	if (!exchange->route || !access_check(server->collector->settings, server->is_loopback, exchange->route->right,
					      &credentials, &exchange->error))
		return exchange;

	exchange->request.rest = g_strdup(path + strlen(exchange->route->path));
	MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, take_parameter, exchange);
	if (!exchange->error)
		admit_body(server, connection, exchange);
	return exchange;
}

static void take_body(struct exchange *exchange, const char *data, gsize size)
{
	g_autoptr(GBytes) piece = g_bytes_new_static(data, size);

	if (exchange->request.body_fd < 0)
		g_byte_array_append(exchange->request.body, (const guint8 *)data, size);
	else if (!exchange->error && !append_whole(exchange->request.body_fd, piece))
		error_errno(&exchange->error, "cannot keep the upload in %s", g_get_tmp_dir());
}

static guint status_of(const GError *error)
{
	if (error->domain == HTTP_ERROR)
		return error->code;
	return error_is_usage(error) ? MHD_HTTP_BAD_REQUEST : MHD_HTTP_SERVICE_UNAVAILABLE;
}

static void add_headers(struct MHD_Response *response, const Request *request)
{
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, request->reply_type ?: TYPE_TEXT);
	MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
	MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
	for (guint i = 0; i < MIN(request->notices->len, MAX_NOTICES); i++) {
		g_autofree char *cut = g_strndup(request->notices->pdata[i], MAX_NOTICE_BYTES);
		g_autofree char *escaped = g_uri_escape_string(cut, " !$&'()*+,/:;=@[]`", FALSE);

		MHD_add_response_header(response, "Kstrobe-Notice", escaped);
	}
}

static enum MHD_Result respond(struct MHD_Connection *connection, struct exchange *exchange)
{
	Request *request = &exchange->request;
	guint status = request->reply ? MHD_HTTP_OK : MHD_HTTP_NO_CONTENT;
	struct MHD_Response *response;
	enum MHD_Result result;
	const void *data = NULL;
	gsize size = 0;

	if (exchange->error) {
		g_bytes_unref(request->reply);
		request_reply(request, TYPE_TEXT,
			      g_string_free_to_bytes(g_string_append_c(g_string_new(exchange->error->message), '\n')));
		status = status_of(exchange->error);
	}
	if (request->reply)
		data = g_bytes_get_data(request->reply, &size);

	/* The reply lasts until on_end(). */
	response = MHD_create_response_from_buffer(size, (void *)data, MHD_RESPMEM_PERSISTENT);
	add_headers(response, request);
	if (status == MHD_HTTP_UNAUTHORIZED)
		MHD_add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
	result = MHD_queue_response(connection, status, response);
	MHD_destroy_response(response);
	return result;
}

static enum MHD_Result on_request(void *data, struct MHD_Connection *connection, const char *path, const char *method,
				  const char *version G_GNUC_UNUSED, const char *body, size_t *body_size, void **state)
{
	HttpServer *server = data;
	struct exchange *exchange = *state;

	if (!exchange) {
		exchange = *state = begin(server, connection, method, path);
		return exchange->error ? respond(connection, exchange) : MHD_YES;
	}
	if (*body_size) {
		take_body(exchange, body, *body_size);
		*body_size = 0;
		return MHD_YES;
	}
	if (!exchange->error)
		exchange->route->handle(server->collector, &exchange->request, &exchange->error);
	return respond(connection, exchange);
}

static void on_end(void *data, struct MHD_Connection *connection G_GNUC_UNUSED, void **state,
		   enum MHD_RequestTerminationCode how G_GNUC_UNUSED)
{
	g_autofree struct exchange *exchange = g_steal_pointer(state);
	HttpServer *server = data;

	if (!exchange)
		return;
	g_atomic_pointer_add(&server->held_bytes, -exchange->held_bytes);
	request_deinit(&exchange->request);
	g_clear_error(&exchange->error);
}

static GSocketAddress *parse_address(const char *text)
{
	g_autoptr(GUri) uri = NULL;
	g_autofree char *url = g_strconcat("http://", text, NULL);
	const char *host;

	uri = g_uri_parse(url, G_URI_FLAGS_NONE, NULL);
	if (!uri || g_uri_get_port(uri) < 0 || *g_uri_get_path(uri))
		return NULL;
	host = g_ascii_strcasecmp(g_uri_get_host(uri), "localhost") ? g_uri_get_host(uri) : "127.0.0.1";
	return g_inet_socket_address_new_from_string(host, g_uri_get_port(uri));
}

static GInetAddress *host_of(const HttpServer *server)
{
	return g_inet_socket_address_get_address(G_INET_SOCKET_ADDRESS(server->address));
}

static gboolean prepare(HttpServer *server, const Settings *settings, GError **error)
{
	const Node *listen = node_find(node_find(settings->top, "server"), "listen");

	server->address = parse_address(settings->server.listen);
	if (!server->address)
		return node_fail(listen, error, "takes an IP address and a port, such as " DEFAULT_LISTEN ", not '%s'",
				 settings->server.listen);
	server->is_loopback = g_inet_address_get_is_loopback(host_of(server));
	if (!server->is_loopback && !settings->tokens[RIGHT_SEND] && !settings->tokens[RIGHT_READ] &&
	    !settings->tokens[RIGHT_CONTROL])
		return node_fail(listen, error,
				 "is not on loopback, so the config needs token-files: send, read and control");
	if (!settings->server.key)
		return TRUE;
	server->certificate = text_file_read(settings->server.certificate, error);
	server->key = server->certificate ? text_file_read(settings->server.key, error) : NULL;
	return server->key != NULL;
}

HttpServer *http_server_create(Collector *collector, GError **error)
{
	g_autoptr(HttpServer) server = g_new0(HttpServer, 1);

	server->collector = collector;
	return prepare(server, collector->settings, error) ? g_steal_pointer(&server) : NULL;
}

static GSocket *open_socket(const HttpServer *server, GError **error)
{
	g_autoptr(GSocket) socket = g_socket_new(g_socket_address_get_family(server->address), G_SOCKET_TYPE_STREAM,
						 G_SOCKET_PROTOCOL_DEFAULT, error);

	if (socket)
		g_socket_set_listen_backlog(socket, SOMAXCONN);
	return socket && g_socket_bind(socket, server->address, TRUE, error) && g_socket_listen(socket, error)
		       ? g_steal_pointer(&socket)
		       : NULL;
}

char *http_server_listen(HttpServer *server, GError **error)
{
	g_autoptr(GSocket) socket = open_socket(server, error);
	g_autoptr(GSocketAddress) bound = socket ? g_socket_get_local_address(socket, error) : NULL;
	g_autofree char *host = g_inet_address_to_string(host_of(server));
	const struct MHD_OptionItem tls[] = { { server->key ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, 0,
						server->key },
					      { MHD_OPTION_HTTPS_MEM_CERT, 0, server->certificate },
					      { MHD_OPTION_END, 0, NULL } };

	if (!bound)
		return NULL;
	server->http = MHD_start_daemon(
		MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC |
			(server->key ? MHD_USE_TLS : 0),
		0, NULL, NULL, on_request, server, MHD_OPTION_LISTEN_SOCKET,
		fcntl(g_socket_get_fd(socket), F_DUPFD_CLOEXEC, 0), MHD_OPTION_NOTIFY_COMPLETED, on_end, server,
		MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_TIMEOUT_S,
		MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BYTES, MHD_OPTION_ARRAY, tls, MHD_OPTION_END);
	if (!server->http) {
		error_failed(error, "cannot serve HTTP%s",
			     server->key ? "S; server.certificate and server.key must be a pair, in PEM" : "");
		return NULL;
	}
	return g_uri_join(G_URI_FLAGS_NONE, server->key ? "https" : "http", NULL, host,
			  g_inet_socket_address_get_port(G_INET_SOCKET_ADDRESS(bound)), "", NULL, NULL);
}

void http_server_destroy(HttpServer *server)
{
	g_clear_pointer(&server->http, MHD_stop_daemon);
	g_clear_object(&server->address);
	g_free(server->certificate);
	g_free(server->key);
	g_free(server);
}
