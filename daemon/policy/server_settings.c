// SPDX-License-Identifier: GPL-2.0
#include "daemon/policy/server_settings.h"

#include "daemon/policy/fields.h"

#define AT(member)		 offsetof(struct server_settings, member)
#define DEFAULT_BYTES_PER_SECOND (4U << 20)
#define MAX_BYTES_PER_SECOND	 (G_GUINT64_CONSTANT(1) << 40)

static const struct field common_fields[] = {
	{ "url", FIELD_TYPE_TEXT, AT(url), 0, 0 },
	{ "token-file", FIELD_TYPE_PATH, AT(token_file), 0, 0 },
	{ "ca-file", FIELD_TYPE_PATH, AT(ca_file), 0, 0 },
	{ "write-rate", FIELD_TYPE_BYTES, AT(bytes_per_second), 1, MAX_BYTES_PER_SECOND },
	{},
};

static const struct field collector_fields[] = {
	{ "take-config", FIELD_TYPE_BOOLEAN, AT(takes_config), 0, 0 },
	{ "take-runs", FIELD_TYPE_BOOLEAN, AT(takes_runs), 0, 0 },
	{ "take-scripts", FIELD_TYPE_BOOLEAN, AT(takes_scripts), 0, 0 },
	{ "remote-symbols", FIELD_TYPE_BOOLEAN, AT(has_remote_symbols), 0, 0 },
	{ "send-binaries", FIELD_TYPE_BOOLEAN, AT(sends_binaries), 0, 0 },
	{},
};

static const struct field export_fields[] = {
	{ .key = "headers" },
	{ "labels", FIELD_TYPE_TEXTS, AT(labels), 0, 0 },
	{},
};

static gboolean read_server(struct server_settings *server, const Node *map, const struct field *own_fields,
			    GError **error)
{
	server->bytes_per_second = DEFAULT_BYTES_PER_SECOND;
	if (map && !fields_read(map, (const struct field *[]){ common_fields, own_fields, NULL }, server, error))
		return FALSE;
	if (!server->url)
		return !map || !map->children->len || node_fail(map, error, "needs a url");
	if (!http_check_url(node_find(map, "url")->name, server->url, error))
		return FALSE;

	server->token = server->token_file ? http_read_token(server->token_file, error) : NULL;
	server->peer = (struct http_peer){ server->url, server->token, server->ca_file };
	if (server->token_file && !server->token)
		g_prefix_error(error, "%s: ", node_find(map, "token-file")->name);
	return !server->token_file || server->token;
}

/* A value may be a secret, so no message quotes it. */
static gboolean read_headers(struct server_settings *server, const Node *map, GError **error)
{
	if (map->kind != NODE_MAP && map->kind != NODE_EMPTY)
		return node_fail(map, error, "takes indented lines of `Name: value`");

	server->headers = g_new0(char *, map->children->len + 1);
	for (guint i = 0; i < map->children->len; i++) {
		const Node *header = map->children->pdata[i];

		if (!g_regex_match_simple("^(?!content-)[a-z0-9_-]+\\z", header->key, G_REGEX_CASELESS, 0))
			return node_fail(header, error, "is not a header that can be added");
		if (!g_regex_match_simple("^[!-~][ -~]*\\z", header->text, 0, 0))
			return node_fail(header, error, "takes one line of ASCII characters");
		server->headers[i] = g_strconcat(header->key, ": ", header->text, NULL);
	}
	return TRUE;
}

gboolean server_settings_read_collector(struct server_settings *server, const Node *map, GError **error)
{
	server->takes_config = server->takes_runs = TRUE;
	if (!read_server(server, map, collector_fields, error))
		return FALSE;
	if (server->sends_binaries && !server->has_remote_symbols)
		return node_fail(node_find(map, "send-binaries"), error, "needs remote-symbols: true");
	return TRUE;
}

gboolean server_settings_read_export(struct server_settings *server, const Node *map, GError **error)
{
	const Node *headers;

	if (!read_server(server, map, export_fields, error))
		return FALSE;
	headers = node_find(map, "headers");
	return !headers || read_headers(server, headers, error);
}

void server_settings_clear(struct server_settings *server)
{
	fields_clear(common_fields, server);
	fields_clear(collector_fields, server);
	fields_clear(export_fields, server);
	g_free(server->token);
	g_strfreev(server->headers);
}
