// SPDX-License-Identifier: GPL-2.0
#include <fts.h>
#include <jansson.h>
#include <stdio.h>
#include <unistd.h>

#include "daemon/annotate/source_file.h"
#include "daemon/symbolize/elf_purpose.h"
#include "daemon/symbolize/regular_file.h"
#include "daemon/symbolize/remote_protocol.h"
#include "lib/error.h"
#include "lib/text.h"
#include "tools/cli/commands.h"
#include "tools/cli/server_flags.h"
#include "tools/cli/source_upload.h"

#define LIST_MAX_BYTES ((gsize)1 << 30)

struct upload {
	const struct http_peer *peer;
	gboolean again;
	char **sources;
	guint indexed, known, skipped, failed;
};

static const char *text_in(const json_t *record, const char *key)
{
	return json_string_value(json_object_get(record, key)) ?: "";
}

/* An empty answer gives null. */
static json_t *call_for_json(const struct http_peer *peer, const struct http_call *call, GError **error)
{
	g_autoptr(GBytes) reply = http_request(peer, call, error);
	json_t *json = NULL;

	if (reply)
		json = g_bytes_get_size(reply) ? json_loads(g_bytes_get_data(reply, NULL), 0, NULL) : json_null();
	if (reply && !json)
		error_failed(error, "the server does not answer as a collector does; check --server");
	return json;
}

static void tell(const char *outcome, const char *path, const char *has, const char *remark)
{
	g_autofree char *line = g_strconcat(path, *has ? ": " : "", has, *remark ? "; " : "", remark, NULL);
	g_autofree char *shown = text_for_terminal(line);

	printf("%-8s %s\n", outcome, shown);
	fflush(stdout);
}

static json_t *offer(const struct upload *upload, const char *path, const struct http_file *file,
		     const struct identity *identity, GError **error)
{
	g_autofree char *route = g_strconcat(ROUTE_SYMBOL_FILES, identity->file_id, NULL);
	g_autoptr(GString) check = g_string_new(route), post = g_string_new(route);
	json_t *record;

	http_add_parameter(check, "build_id", identity->build_id);
	record = upload->again ? json_null()
			       : call_for_json(upload->peer, &(struct http_call){ .path = check->str }, error);
	if (!json_is_null(record))
		return record;

	http_add_parameter(post, "name", path);
	http_add_parameter(post, "again", upload->again ? "" : NULL);
	return call_for_json(upload->peer,
			     &(struct http_call){ .path = post->str, .file = file, .timeout_ms = UPLOAD_TIMEOUT_MS },
			     error);
}

/* A file that the collector refuses does not stop the rest. */
static gboolean send_file(struct upload *upload, const char *path, const struct http_file *file,
			  const struct identity *identity, GError **error)
{
	g_autoptr(GError) failure = NULL;
	json_auto_t *record = offer(upload, path, file, identity, &failure);
	gboolean is_new = json_is_true(json_object_get(record, "is_new"));
	g_autofree char *sources = record && upload->sources
					   ? source_upload(upload->peer, identity, upload->sources, &failure)
					   : g_strdup("");

	if (record && sources) {
		g_autofree char *has = g_strconcat(text_in(record, "has"), *sources ? "; " : "", sources, NULL);

		tell(is_new ? "indexed" : "known", path, has, text_in(record, "problem"));
		++*(is_new ? &upload->indexed : &upload->known);
	} else if (failure && failure->domain == HTTP_ERROR && (failure->code == 413 || failure->code == 422)) {
		tell("failed", path, failure->message, "");
		upload->failed++;
	} else {
		g_propagate_prefixed_error(error, g_steal_pointer(&failure), "cannot upload %s: ", path);
	}
	return !*error;
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* A folder holds much else, which is passed over in silence. A file that was named must be of use. */
static void consider(struct upload *upload, const FTSENT *entry, GPtrArray *paths)
{
	gboolean is_named = entry->fts_level == FTS_ROOTLEVEL;
	const char *flaw = "it is not a regular file";
	struct elf_purpose purpose = {};
	struct identity identity;
	struct stat status;
	int fd = regular_file_open(entry->fts_path, &status);
	gboolean is_unread = entry->fts_errno || (fd < 0 && entry->fts_info == FTS_F);

	if (is_unread)
		flaw = g_strerror(entry->fts_errno ?: errno);
	else if (fd >= 0)
		elf_purpose_read(fd, &identity, &purpose, &flaw);
	if (fd >= 0)
		close(fd);

	/* Debug files may need dwz's shared file, which is not linked, so that goes first. */
	if (!flaw) {
		g_ptr_array_insert(paths, purpose.is_linked ? -1 : 0, g_strdup(entry->fts_path));
	} else if (is_named || is_unread || purpose.is_linked) {
		tell("failed", entry->fts_path, flaw, "");
		upload->failed++;
	} else {
		upload->skipped++;
	}
}

static gboolean upload_file(struct upload *upload, const char *path, GError **error)
{
	struct identity identity;
	struct stat status;
	int fd = regular_file_open(path, &status);
	gboolean is_done =
		fd >= 0 && identity_read(fd, &identity)
			? send_file(upload, path, &(struct http_file){ fd, status.st_size }, &identity, error)
			: error_errno(error, "cannot read %s", path);

	if (fd >= 0)
		close(fd);
	return is_done;
}

static gboolean upload_all(struct upload *upload, char **roots, GError **error)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, compare_names);

	if (!walk)
		return error_errno(error, "cannot look for files to upload");
	for (const FTSENT *entry; (entry = fts_read(walk));)
		if (entry->fts_info != FTS_D && entry->fts_info != FTS_DP)
			consider(upload, entry, paths);
	fts_close(walk);

	for (guint i = 0; i < paths->len; i++)
		if (!upload_file(upload, paths->pdata[i], error))
			return FALSE;
	printf("%u indexed, %u known already, %u failed, %u other files passed over\n", upload->indexed, upload->known,
	       upload->failed, upload->skipped);
	fflush(stdout);
	if (upload->failed)
		return error_failed(error, "not all files could be uploaded");
	return paths->len || error_failed(error, "no binary or debug file was found");
}

static void print_table(const char *title, const json_t *records, const char *column, const char *key)
{
	const json_t *record;
	size_t at;

	printf("%s: %zu\n", title, json_array_size(records));
	if (json_array_size(records))
		printf("%-12s  %-12s  %-10s  %-12s  %s\n", "file id", "build id", "date", column, "name");
	json_array_foreach(records, at, record)
	{
		g_autoptr(GDateTime) time =
			g_date_time_new_from_unix_local(json_integer_value(json_object_get(record, "time_ms")) / 1000);
		g_autofree char *date = time ? g_date_time_format(time, "%F") : NULL;
		g_autoptr(GString) line = g_string_new(NULL);
		g_autofree char *shown = NULL;

		g_string_printf(line, "%-12.12s  %-12.12s  %-10s  %-12s  %s", text_in(record, "file_id"),
				text_in(record, "build_id"), date ?: "", text_in(record, key), text_in(record, "name"));
		if (*text_in(record, "source") && !g_str_equal(text_in(record, "source"), "upload"))
			g_string_append_printf(line, " (from %s)", text_in(record, "source"));
		if (*text_in(record, "problem"))
			g_string_append_printf(line, ": %s", text_in(record, "problem"));
		shown = text_for_terminal(line->str);
		puts(shown);
	}
}

static gboolean list(const struct http_peer *peer, gboolean as_json, GError **error)
{
	json_auto_t *listing = call_for_json(
		peer, &(struct http_call){ .path = ROUTE_SYMBOLS, .max_reply_bytes = LIST_MAX_BYTES }, error);

	if (listing && as_json) {
		json_dumpf(listing, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
		putchar('\n');
	} else if (listing) {
		print_table("Indexed", json_object_get(listing, "indexed"), "has", "has");
		print_table("\nSampled and missing", json_object_get(listing, "missing"), "lacks", "lacks");
	}
	return listing != NULL;
}

int command_symbols(int argc, char **argv, GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new("upload PATH... | list");
	g_auto(ServerFlags) server = { 0 };
	struct upload upload = { .peer = &server.peer };
	g_auto(GStrv) words = NULL, sources = NULL;
	g_autofree char *format = NULL;
	gboolean as_json;
	const GOptionEntry options[] = {
		{ "again", 0, 0, G_OPTION_ARG_NONE, &upload.again, "Upload also the files that the collector has",
		  NULL },
		{ "source-dir", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &sources,
		  "Upload each file's sources too, from this folder; may be repeated", "DIR" },
		{ "format", 'f', 0, G_OPTION_ARG_STRING, &format,
		  "Of the list; the default is text, and json has whole ids", "text|json" },
		{ G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &words, NULL, NULL },
		{ 0 },
	};

	g_option_context_set_summary(context,
				     "`upload` gives a collector the binaries and debug files in these files and "
				     "folders, which then name its samples, old ones too. `list` shows what it has "
				     "indexed, and what has been sampled and is missing.");
	server_flags_add_options(&server, context);
	g_option_context_add_main_entries(context, options, NULL);
	if (!g_option_context_parse(context, &argc, &argv, error) || !server_flags_prepare(&server, error))
		return COMMAND_ERROR;

	upload.sources = sources;
	as_json = format && !g_ascii_strcasecmp(format, "json");
	if (!words || !g_str_equal(words[0], words[1] ? "upload" : "list"))
		error_usage(error, "symbols takes `upload` with files or folders, or `list` alone");
	else if (!server.url)
		error_usage(error, "symbols needs --server, with a collector's URL");
	else if (words[1] ? format != NULL : upload.again || sources)
		error_usage(error, "--again and --source-dir go with upload, and --format with list");
	else if (format && !as_json && g_ascii_strcasecmp(format, "text") != 0)
		error_usage(error, "--format takes text|json, not '%s'", format);
	else if (!words[1])
		list(&server.peer, as_json, error);
	else if (source_file_check_folders("--source-dir", sources, error))
		upload_all(&upload, words + 1, error);
	return *error ? COMMAND_ERROR : 0;
}
