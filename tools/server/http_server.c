// SPDX-License-Identifier: GPL-2.0
#include "tools/server/http_server.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <microhttpd.h>

#include "daemon/sinks/append.h"
#include "lib/error.h"
#include "lib/late_library.h"
#include "tools/server/peer.h"

#define MAX_CONNECTIONS 900U
#define IDLE_TIMEOUT_S	30U
/* For a connection's headers, and for those of its answer. */
#define CONNECTION_BYTES ((size_t)64 << 10)
#define MAX_NOTICES	 12
#define MAX_NOTICE_BYTES 1024
/* Of all bodies in memory together. */
#define MAX_HELD_BYTES ((gssize)1 << 30)

/* For an answer that is no page of ours: opened in a browser, it does nothing. */
#define INERT_POLICY "default-src 'none'; frame-ancestors 'none'"

struct http_server {
	const struct http_site *site;
	char *url;
	struct MHD_Daemon *http;
	gssize held_bytes; /* atomic */
};

struct exchange {
	Request request;
	const struct route *route;
	void *owner;
	gssize held_bytes;
	GError *error; /* the first */
};

static const char *header(struct MHD_Connection *connection, const char *name)
{
	return HTTPD(lookup_connection_value)(connection, MHD_HEADER_KIND, name);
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
	       error_failed(&exchange->error, "the server is busy; try again");
}

static gboolean admit_user(const GArray *users, struct MHD_Connection *connection, GError **error)
{
	uid_t user;

	if (!peer_find_user(HTTPD(get_connection_info)(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
			    &user, error))
		return FALSE;
	for (guint i = 0; i < users->len; i++)
		if (g_array_index(users, uid_t, i) == user)
			return TRUE;
	return http_fail(error, 403, "this viewer is for the user who started it, and not for user %u", user);
}

static struct exchange *begin(HttpServer *server, struct MHD_Connection *connection, const char *method,
			      const char *path)
{
	struct exchange *exchange = g_new0(struct exchange, 1);
	const struct http_site *site = server->site;
	const struct credentials credentials = { header(connection, MHD_HTTP_HEADER_AUTHORIZATION),
						 header(connection, MHD_HTTP_HEADER_HOST), header(connection, "Origin"),
						 header(connection, "Sec-Fetch-Site") };

	request_init(&exchange->request);
	if (site->users && !admit_user(site->users, connection, &exchange->error))
		return exchange;
	exchange->route = route_find(site->groups, method, path, &exchange->owner, &exchange->error);
	if (!exchange->route || !access_check(site->tokens, http_server_is_loopback(site->address),
					      exchange->route->right, &credentials, &exchange->error))
		return exchange;

	exchange->request.route = exchange->route->path;
	exchange->request.rest = g_strdup(path + strlen(exchange->route->path));
	if (exchange->route->right != RIGHT_NONE)
		HTTPD(get_connection_values)(connection, MHD_GET_ARGUMENT_KIND, take_parameter, exchange);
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
	HTTPD(add_response_header)(response, MHD_HTTP_HEADER_CONTENT_TYPE, request->reply_type ?: TYPE_TEXT);
	HTTPD(add_response_header)(response, "X-Content-Type-Options", "nosniff");
	HTTPD(add_response_header)(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
	HTTPD(add_response_header)(response, "Content-Security-Policy", request->policy ?: INERT_POLICY);
	HTTPD(add_response_header)(response, "Cross-Origin-Resource-Policy", "same-origin");
	HTTPD(add_response_header)(response, "Referrer-Policy", "same-origin");
	for (guint i = 0; i < MIN(request->notices->len, MAX_NOTICES); i++) {
		g_autofree char *cut = g_strndup(request->notices->pdata[i], MAX_NOTICE_BYTES);
		g_autofree char *escaped = g_uri_escape_string(cut, " !$&'()*+,/:;=@[]`", FALSE);

		HTTPD(add_response_header)(response, "Kstrobe-Notice", escaped);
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
	response = HTTPD(create_response_from_buffer)(size, (void *)data, MHD_RESPMEM_PERSISTENT);
	add_headers(response, request);
	if (status == MHD_HTTP_UNAUTHORIZED)
		HTTPD(add_response_header)(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
	result = HTTPD(queue_response)(connection, status, response);
	HTTPD(destroy_response)(response);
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
		exchange->route->handle(exchange->owner, &exchange->request, &exchange->error);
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

GInetSocketAddress *http_server_parse_address(const char *text)
{
	g_autoptr(GUri) uri = NULL;
	g_autofree char *url = g_strconcat("http://", text, NULL);
	const char *host;

	uri = g_uri_parse(url, G_URI_FLAGS_NONE, NULL);
	if (!uri || g_uri_get_port(uri) < 0 || *g_uri_get_path(uri))
		return NULL;
	host = g_ascii_strcasecmp(g_uri_get_host(uri), "localhost") ? g_uri_get_host(uri) : "127.0.0.1";
	return (GInetSocketAddress *)g_inet_socket_address_new_from_string(host, g_uri_get_port(uri));
}

gboolean http_server_is_loopback(GInetSocketAddress *address)
{
	return g_inet_address_get_is_loopback(g_inet_socket_address_get_address(address));
}

static GSocket *open_socket(GSocketAddress *address, GError **error)
{
	g_autoptr(GSocket) socket = g_socket_new(g_socket_address_get_family(address), G_SOCKET_TYPE_STREAM,
						 G_SOCKET_PROTOCOL_DEFAULT, error);

	if (socket)
		g_socket_set_listen_backlog(socket, SOMAXCONN);
	return socket && g_socket_bind(socket, address, TRUE, error) && g_socket_listen(socket, error)
		       ? g_steal_pointer(&socket)
		       : NULL;
}

HttpServer *http_server_create(const struct http_site *site, GError **error)
{
	g_autoptr(HttpServer) server = g_new0(HttpServer, 1);
	g_autoptr(GSocket) socket = open_socket(G_SOCKET_ADDRESS(site->address), error);
	g_autoptr(GSocketAddress) bound = socket ? g_socket_get_local_address(socket, error) : NULL;
	g_autofree char *host = g_inet_address_to_string(g_inet_socket_address_get_address(site->address));
	const struct MHD_OptionItem tls[] = { { site->key ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, 0,
						(void *)site->key },
					      { MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)site->certificate },
					      { MHD_OPTION_END, 0, NULL } };

	if (!bound)
		return NULL;
	server->site = site;
	server->url = g_uri_join(G_URI_FLAGS_NONE, site->key ? "https" : "http", NULL, host,
				 g_inet_socket_address_get_port(G_INET_SOCKET_ADDRESS(bound)), "", NULL, NULL);
	server->http = HTTPD(start_daemon)(
		MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC |
			(site->key ? MHD_USE_TLS : 0),
		0, NULL, NULL, on_request, server, MHD_OPTION_LISTEN_SOCKET,
		fcntl(g_socket_get_fd(socket), F_DUPFD_CLOEXEC, 0), MHD_OPTION_NOTIFY_COMPLETED, on_end, server,
		MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_TIMEOUT_S,
		MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BYTES, MHD_OPTION_ARRAY, tls, MHD_OPTION_END);
	if (server->http)
		return g_steal_pointer(&server);
	error_failed(error, "cannot serve HTTP%s",
		     site->key ? "S; server.certificate and server.key must be a pair, in PEM" : "");
	return NULL;
}

const char *http_server_url(const HttpServer *server)
{
	return server->url;
}

void http_server_destroy(HttpServer *server)
{
	if (server->http)
		HTTPD(stop_daemon)(g_steal_pointer(&server->http));
	g_free(server->url);
	g_free(server);
}
