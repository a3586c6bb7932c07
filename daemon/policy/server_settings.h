/* SPDX-License-Identifier: GPL-2.0 */
/* The config's sections that name a server: `collector`, and the exports `otlp` and `pyroscope`. */
#pragma once

#include "daemon/policy/document.h"
#include "lib/http.h"

struct server_settings {
	char *url; /* NULL if there is none */
	char *token_file, *ca_file, *token;
	struct http_peer peer;
	guint64 bytes_per_second;

	/* The collector's alone. */
	gboolean takes_config, takes_runs, takes_scripts;
	gboolean has_remote_symbols, sends_binaries;

	/* An export's alone. Each may be NULL. */
	GStrv headers; /* "Name: value" */
	GStrv labels;
};

/* @server begins as zeros, and @map may be NULL. */
gboolean server_settings_read_collector(struct server_settings *server, const Node *map, GError **error);
gboolean server_settings_read_export(struct server_settings *server, const Node *map, GError **error);

void server_settings_clear(struct server_settings *server);
