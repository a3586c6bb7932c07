// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/settings.h"

#include "daemon/capture/clock.h"
#include "daemon/policy/fields.h"
#include "lib/http.h"

#define AT(member)  offsetof(Settings, member)
#define NS_PER_HOUR (MS_PER_HOUR * NS_PER_MS)

static const char defaults[] = "server: {listen: '" DEFAULT_LISTEN "'}\n"
			       "store: {place: " DEFAULT_STORE ", database: kstrobe, timeout: 30s}\n"
			       "retention: {raw: 7d, hourly: 90d}\n";

static const struct field token_fields[] = {
	[RIGHT_SEND] = { "send", FIELD_TYPE_PATH, AT(token_files[RIGHT_SEND]), 0, 0 },
	[RIGHT_READ] = { "read", FIELD_TYPE_PATH, AT(token_files[RIGHT_READ]), 0, 0 },
	[RIGHT_CONTROL] = { "control", FIELD_TYPE_PATH, AT(token_files[RIGHT_CONTROL]), 0, 0 },
	[RIGHT_COUNT] = {},
};

static const struct section {
	const char *key;
	const struct field *fields;
} sections[] = {
	{ "server", (const struct field[]){ { "listen", FIELD_TYPE_TEXT, AT(server.listen), 0, 0 },
					    { "certificate", FIELD_TYPE_PATH, AT(server.certificate), 0, 0 },
					    { "key", FIELD_TYPE_PATH, AT(server.key), 0, 0 },
					    {} } },
	{ "token-files", token_fields },
	{ "store", (const struct field[]){ { "place", FIELD_TYPE_TEXT, AT(store.place), 0, 0 },
					   { "cluster", FIELD_TYPE_TEXT, AT(store.cluster), 0, 0 },
					   { "shards", FIELD_TYPE_TEXTS, AT(store.shards), 0, 0 },
					   { "database", FIELD_TYPE_TEXT, AT(store.database), 0, 0 },
					   { "ca-file", FIELD_TYPE_PATH, AT(store.ca_file), 0, 0 },
					   { "timeout", FIELD_TYPE_DURATION, AT(store.timeout_ns), NS_PER_SECOND, 0 },
					   {} } },
	{ "retention",
	  (const struct field[]){ { "raw", FIELD_TYPE_DURATION, AT(retention.raw_ns), NS_PER_HOUR, 0 },
				  { "hourly", FIELD_TYPE_DURATION, AT(retention.hourly_ns), NS_PER_HOUR, 0 },
				  {} } },
};

static const struct field top_fields[] = {
	{ .key = "server" },
	{ .key = "token-files" },
	{ .key = "store" },
	{ .key = "retention" },
	{ .key = "fleet" },
	{ .key = "symbols" },
	{ .key = "alerts" },
	{ "schemas", FIELD_TYPE_SCHEMAS, AT(schemas), 0, 0 },
	{},
};

static gboolean read_tokens(Settings *settings, GError **error)
{
	for (enum right right = 0; right < RIGHT_COUNT; right++) {
		const Node *node = node_find(node_find(settings->top, "token-files"), right_name(right));

		if (!settings->token_files[right])
			continue;
		settings->tokens[right] = http_read_token(settings->token_files[right], error);
		if (!settings->tokens[right]) {
			g_prefix_error(error, "%s: ", node->name);
			return FALSE;
		}
		for (enum right other = 0; other < right; other++)
			if (!g_strcmp0(settings->tokens[other], settings->tokens[right]))
				return node_fail(node, error, "has the same token as %s; give each its own",
						 right_name(other));
	}
	return TRUE;
}

static gboolean check(Settings *settings, GError **error)
{
	const Node *place = node_find(node_find(settings->top, "store"), "place");
	g_autofree char *typed = NULL;

	if (!settings->server.certificate != !settings->server.key)
		return node_fail(node_find(settings->top, "server"), error, "needs both certificate and key for TLS");
	if (settings->retention.hourly_ns < settings->retention.raw_ns)
		return node_fail(node_find(settings->top, "retention"), error,
				 "must keep hourly at least as long as raw");
	if (strstr(settings->store.place, "://"))
		return http_check_url(place->name, settings->store.place, error);

	typed = settings->store.place;
	settings->store.place = g_canonicalize_filename(typed, place->folder);
	return TRUE;
}

static gboolean read_layers(Settings *settings, const char *path, const GPtrArray *overrides, GError **error)
{
	g_autoptr(Node) file = NULL;

	settings->top = document_parse("the defaults", defaults, error);
	if (path || g_file_test(DEFAULT_SETTINGS, G_FILE_TEST_EXISTS)) {
		g_autofree char *absolute = g_canonicalize_filename(path ?: DEFAULT_SETTINGS, NULL);

		file = document_read(absolute, error);
		if (!file || !node_overlay(settings->top, file, error))
			return FALSE;
	}
	for (guint i = 0; i < overrides->len; i++)
		if (!node_overlay(settings->top, overrides->pdata[i], error))
			return FALSE;
	return TRUE;
}

Settings *settings_load(const char *path, const GPtrArray *overrides, GError **error)
{
	g_autoptr(Settings) settings = g_new0(Settings, 1);

	if (!read_layers(settings, path, overrides, error) ||
	    !fields_read(settings->top, (const struct field *[]){ top_fields, NULL }, settings, error))
		return NULL;
	for (gsize i = 0; i < G_N_ELEMENTS(sections); i++) {
		const Node *map = node_find(settings->top, sections[i].key);

		if (map && !fields_read(map, (const struct field *[]){ sections[i].fields, NULL }, settings, error))
			return NULL;
	}
	return check(settings, error) && read_tokens(settings, error) ? g_steal_pointer(&settings) : NULL;
}

void settings_destroy(Settings *settings)
{
	for (gsize i = 0; i < G_N_ELEMENTS(sections); i++)
		fields_clear(sections[i].fields, settings);
	fields_clear(top_fields, settings);
	for (enum right right = 0; right < RIGHT_COUNT; right++)
		g_free(settings->tokens[right]);
	g_clear_pointer(&settings->top, node_destroy);
	g_free(settings);
}
