/* SPDX-License-Identifier: GPL-2.0 */
/* Serves the routes, with a thread for each connection. */
#pragma once

#include "tools/collector/collector.h"

typedef struct http_server HttpServer;

/* Checks the address and reads the certificate, and does not listen yet. */
HttpServer *http_server_create(Collector *collector, GError **error);

/* Returns its URL. */
char *http_server_listen(HttpServer *server, GError **error);

/* Waits for the handlers that are running. */
void http_server_destroy(HttpServer *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HttpServer, http_server_destroy)
