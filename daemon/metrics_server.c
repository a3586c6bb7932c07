// SPDX-License-Identifier: GPL-2.0
#include "daemon/metrics_server.h"

#include <gio/gio.h>
#include <glib-unix.h>
#include <microhttpd.h>

#include "daemon/policy/status.h"
#include "lib/error.h"
#include "lib/metrics.h"
#include "lib/late_library.h"

#define MAX_CONNECTIONS 16U
#define TIMEOUT_S	10U

struct metrics_server {
	struct MHD_Daemon *http;
	guint watch, timer;
};

static enum MHD_Result answer(void *orchestrator, struct MHD_Connection *connection, const char *path,
			      const char *method, const char *version G_GNUC_UNUSED, const char *body G_GNUC_UNUSED,
			      size_t *body_size G_GNUC_UNUSED, void **state G_GNUC_UNUSED)
{
	gboolean is_known =
		g_str_equal(path, "/metrics") && (g_str_equal(method, "GET") || g_str_equal(method, "HEAD"));
	g_autoptr(MessagePool) pool = message_pool_create();
	g_autofree char *text =
		is_known ? metrics_of_status(status_describe(orchestrator, pool)) : g_strdup("GET /metrics\n");
	struct MHD_Response *response = HTTPD(create_response_from_buffer)(strlen(text), text, MHD_RESPMEM_MUST_COPY);
	enum MHD_Result result;

	HTTPD(add_response_header)(response, MHD_HTTP_HEADER_CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8");
	result = HTTPD(queue_response)(connection, is_known ? MHD_HTTP_OK : MHD_HTTP_NOT_FOUND, response);
	HTTPD(destroy_response)(response);
	return result;
}

static void on_timer(void *data);

static gboolean on_ready(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED, void *data)
{
	MetricsServer *server = data;
	MHD_UNSIGNED_LONG_LONG wait_ms;

	HTTPD(run)(server->http);
	g_clear_handle_id(&server->timer, g_source_remove);
	if (HTTPD(get_timeout)(server->http, &wait_ms) == MHD_YES)
		server->timer = g_timeout_add_once((guint)wait_ms, on_timer, server);
	return G_SOURCE_CONTINUE;
}

static void on_timer(void *data)
{
	((MetricsServer *)data)->timer = 0;
	on_ready(-1, 0, data);
}

MetricsServer *metrics_server_create(const char *address, Orchestrator *orchestrator, GError **error)
{
	g_autoptr(GNetworkAddress) parts = G_NETWORK_ADDRESS(g_network_address_parse(address, 0, NULL));
	g_autoptr(GSocketAddress) parsed = g_inet_socket_address_new_from_string(g_network_address_get_hostname(parts),
										 g_network_address_get_port(parts));
	struct sockaddr_storage native = {};
	MetricsServer *server;
	struct MHD_Daemon *http;

	if (parsed)
		g_socket_address_to_native(parsed, &native, sizeof(native), NULL);
	http = HTTPD(start_daemon)(MHD_USE_EPOLL | (native.ss_family == AF_INET6 ? MHD_USE_IPv6 : 0), 0, NULL, NULL,
				   answer, orchestrator, MHD_OPTION_SOCK_ADDR, &native, MHD_OPTION_CONNECTION_LIMIT,
				   MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, TIMEOUT_S, MHD_OPTION_END);
	if (!http) {
		error_errno(error, "cannot listen on %s for metrics", address);
		return NULL;
	}

	server = g_new(MetricsServer, 1);
	*server = (MetricsServer){ .http = http };
	server->watch = g_unix_fd_add(HTTPD(get_daemon_info)(http, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, G_IO_IN,
				      on_ready, server);
	return server;
}

void metrics_server_destroy(MetricsServer *server)
{
	g_source_remove(server->watch);
	g_clear_handle_id(&server->timer, g_source_remove);
	HTTPD(stop_daemon)(server->http);
	g_free(server);
}
