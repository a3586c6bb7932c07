// SPDX-License-Identifier: GPL-2.0
#include "tools/cli/source_upload.h"

#include <jansson.h>

#include "daemon/annotate/source_file.h"
#include "daemon/symbolize/remote_protocol.h"

/* Returns how many were found. It stops once they are too many for the collector. */
static guint add_sources(GByteArray *bundle, const json_t *paths, char *const *folders)
{
	guint found = 0;

	for (size_t i = 0; i < json_array_size(paths) && bundle->len <= UPLOAD_MAX_SOURCES_BYTES; i++) {
		const char *path = json_string_value(json_array_get(paths, i));
		g_auto(SourceFile) file = { 0 };

		if (!path || !source_file_find(folders, path, &file, NULL) || !file.text)
			continue;
		g_byte_array_append(bundle, (const guint8 *)path, strlen(path) + 1);
		g_byte_array_append(bundle, (const guint8 *)file.text, strlen(file.text) + 1);
		found++;
	}
	return found;
}

char *source_upload(const struct http_peer *peer, const struct identity *identity, char *const *folders, GError **error)
{
	g_autoptr(GString) route = g_string_append(g_string_new(ROUTE_SYMBOL_SOURCES), identity->file_id);
	g_autoptr(GBytes) listed = NULL, body = NULL, answer = NULL;
	g_autoptr(GByteArray) bundle = g_byte_array_new();
	json_auto_t *listing = NULL;
	const json_t *paths;
	guint found;

	http_add_parameter(route, "build_id", identity->build_id);
	listed = http_request(peer, &(struct http_call){ .path = route->str }, error);
	if (!listed)
		return NULL;
	listing = json_loads(g_bytes_get_data(listed, NULL), 0, NULL);
	paths = json_object_get(listing, "paths");
	if (!json_array_size(paths))
		return g_strdup("");

	found = add_sources(bundle, paths, folders);
	if (bundle->len > UPLOAD_MAX_SOURCES_BYTES) {
		http_fail(error, 413, "it is indexed, but its sources have over %u MiB; name narrower folders",
			  UPLOAD_MAX_SOURCES_BYTES >> 20);
		return NULL;
	}
	body = g_bytes_new_static(bundle->data, bundle->len);
	if (found &&
	    !(answer = http_request(
		      peer,
		      &(struct http_call){
			      .method = "PUT", .path = route->str, .body = body, .timeout_ms = UPLOAD_TIMEOUT_MS },
		      error)))
		return NULL;
	return g_strdup_printf("%u of its %zu source files sent", found, json_array_size(paths));
}
