// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/symbols/sources.h"

#include "daemon/annotate/source_file.h"
#include "lib/error.h"
#include "tools/collector/symbols/blobs.h"
#include "tools/collector/symbols/handlers.h"
#include "tools/collector/symbols/service.h"
#include "tools/server/json_text.h"

/* By file id, a struct blob. */
#define RECORD_SOURCES "symbol_sources"

/* For a turn at a file's record. */
#define PATIENCE_US (10 * G_TIME_SPAN_MINUTE)

static gboolean find_blob(Store *store, const struct stored_file *file, struct blob *blob, GError **error)
{
	g_autoptr(GBytes) record = NULL;

	*blob = (struct blob){};
	if (!store_get_record(store, RECORD_SOURCES, file->identity.file_id, &record, error))
		return FALSE;
	if (record && g_bytes_get_size(record) == sizeof(*blob))
		memcpy(blob, g_bytes_get_data(record, NULL), sizeof(*blob));
	return TRUE;
}

/* How many files it has; 0 if it is malformed. */
static guint count_files(GBytes *bundle)
{
	gsize size;
	const char *at = g_bytes_get_data(bundle, &size), *end = at + size;
	guint texts = 0;

	if (!size || end[-1])
		return 0;
	for (; at < end; at += strlen(at) + 1, texts++)
		if (strlen(at) > SOURCE_MAX_BYTES)
			return 0;
	return texts % 2 ? 0 : texts / 2;
}

gboolean sources_get(Store *store, const struct stored_file *file, GBytes **bundle, GError **error)
{
	struct blob blob;

	*bundle = NULL;
	if (!find_blob(store, file, &blob, error) || (blob.bytes && !blob_get(store, blob, bundle, error)))
		return FALSE;
	if (*bundle && !count_files(*bundle))
		g_clear_pointer(bundle, g_bytes_unref);
	return TRUE;
}

const char *sources_find(GBytes *bundle, const char *path)
{
	gsize size;
	const char *at = g_bytes_get_data(bundle, &size), *end = at + size;

	while (at < end) {
		const char *text = at + strlen(at) + 1;

		if (g_str_equal(at, path))
			return text;
		at = text + strlen(text) + 1;
	}
	return NULL;
}

/* It points into *@build. */
static const struct stored_file *find_file(Symbols *symbols, const Request *request, Build **build, GError **error)
{
	const struct stored_file *file;
	struct identity identity;

	*build = uploads_read_identity(request, &identity, error) ? builds_read(symbols->builds, &identity, error)
								  : NULL;
	file = *build ? build_find_file(*build, identity.file_id) : NULL;
	if (*build && !file)
		http_fail(error, 404, "no file with these ids is indexed; upload it before its sources");
	return file;
}

gboolean sources_serve_paths(Collector *collector, Request *request, GError **error)
{
	g_autoptr(Build) build = NULL;
	const struct stored_file *file = find_file(collector->symbols, request, &build, error);
	g_autoptr(SymbolIndex) index = NULL;
	g_autoptr(GPtrArray) files = NULL;

	if (!file ||
	    (file->grade >= GRADE_SOME_LINES && !indexes_get(collector->symbols->indexes, file->blob, &index, error)))
		return FALSE;

	files = index ? symbol_index_list_files(index) : g_ptr_array_new();
	return request_reply_json(request, json_pack("{so}", "paths", json_texts((char **)files->pdata, files->len)));
}

/* The record comes last, so that whoever finds it finds its bundle. */
static gboolean replace(Symbols *symbols, const struct stored_file *file, GBytes *bundle, GError **error)
{
	g_autoptr(Turn) turn = turnstile_enter_alone(symbols->indexing, file->identity.file_id, PATIENCE_US, error);
	struct blob blob = blob_of(&file->identity, bundle), old;
	g_autoptr(GBytes) record = g_bytes_new(&blob, sizeof(blob));
	Store *store = symbols->store;

	return turn && find_blob(store, file, &old, error) && blob_put(store, blob, bundle, error) &&
	       store->put_record(store, RECORD_SOURCES, file->identity.file_id, record, 0, error) &&
	       (old.digest == blob.digest || blob_delete(store, old, error));
}

gboolean sources_serve_put(Collector *collector, Request *request, GError **error)
{
	g_autoptr(GBytes) bundle = g_bytes_new_static(request->body->data, request->body->len);
	g_autoptr(Build) build = NULL;
	const struct stored_file *file = find_file(collector->symbols, request, &build, error);

	if (file && !count_files(bundle))
		return error_usage(
			error, "the body must be paths and texts of at most %d MiB, in turns, each with a NUL after it",
			SOURCE_MAX_BYTES >> 20);
	return file && replace(collector->symbols, file, bundle, error);
}
