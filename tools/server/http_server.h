/* SPDX-License-Identifier: GPL-2.0 */
/* Serves routes, with a thread for each connection. */
#pragma once

#include <gio/gio.h>

#include "tools/server/route.h"

/* All that it points to must outlast the server. */
struct http_site {
	GInetSocketAddress *address;
	const char *certificate, *key; /* in PEM, or NULL */
	char *tokens[RIGHT_COUNT];
	const GArray *users; /* of uid_t: on loopback, those who alone may connect; or NULL for all */
	struct route_group groups[8];
};

typedef struct http_server HttpServer;

/* Such as "127.0.0.1:7470", "localhost:0" or "[::1]:80". NULL if it is none. */
GInetSocketAddress *http_server_parse_address(const char *text);
gboolean http_server_is_loopback(GInetSocketAddress *address);

/* It listens at once. */
HttpServer *http_server_create(const struct http_site *site, GError **error);

const char *http_server_url(const HttpServer *server);

/* Waits for the handlers that are running. */
void http_server_destroy(HttpServer *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HttpServer, http_server_destroy)
