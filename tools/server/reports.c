// SPDX-License-Identifier: GPL-2.0
#include "tools/server/reports.h"

#include "lib/error.h"
#include "lib/schema/schema.h"

/* The page of --format html brings a policy that names its own script and style, and both must hold. */
#define REPORT_POLICY "frame-ancestors 'none'"

/* An answer is whole in memory before it is sent. Folded stacks and traces can be far larger than their samples. */
#define MAX_REPORT_BYTES (512U << 20)

struct shown {
	const Presenter *presenter;
	Profile *sum, *frames;
};

static Schema *load_schema(const Archive *archive, const char *text, GError **error)
{
	for (guint i = 0; archive->schemas && i < archive->schemas->len; i++) {
		const Schema *offered = archive->schemas->pdata[i];

		if (g_str_equal(offered->name, text))
			return schema_parse(offered->name, offered->text, error);
	}
	return schema_load_inline(text, error);
}

gboolean reports_read_schemas(const Archive *archive, const Request *request, Selection *selection, GError **error)
{
	for (char **text = request_parameters(request, "schema"); text && *text; text++) {
		Schema *schema = load_schema(archive, *text, error);

		if (!schema)
			return FALSE;
		g_ptr_array_add(selection->schemas, schema);
	}
	return TRUE;
}

static gboolean check_kind(const Archive *archive, const Request *request, GError **error)
{
	if (archive->kind == ARCHIVE_FILES)
		return !request_parameter(request, "run") ||
		       error_usage(error, "run does not go with files; where=run==NAME chooses among their batches");
	return !(request_parameter(request, "file") || request_parameter(request, "before-file") ||
		 request_parameter(request, "after-file")) ||
	       error_usage(error, "there are no files to choose from; `kstrobe web FILE...` serves some");
}

gboolean reports_read_presenter(const Archive *archive, Request *request, Presenter *presenter, GError **error)
{
	const char *rows = request_parameter(request, "rows") ?: "0";
	gint64 row_count;

	*presenter = (Presenter){ .format_name = g_strdup(request_parameter(request, "format") ?: "json"),
				  .value = g_strdup(request_parameter(request, "value")),
				  .where = g_strdupv(request_parameters(request, "where")),
				  .by = g_strdupv(request_parameters(request, "by")),
				  .function = g_strdup(request_parameter(request, "function")),
				  .event = g_strdup(request_parameter(request, "event")),
				  .profiler = g_strdup(request_parameter(request, "profiler")),
				  .is_of_fleet = archive->kind == ARCHIVE_FLEET,
				  .is_served = TRUE,
				  .notices = request->notices };
	if (!g_ascii_string_to_signed(rows, 10, 0, G_MAXINT, &row_count, NULL))
		return error_usage(error, "rows takes a number from 0 up, not '%s'", rows);
	presenter->rows = (int)row_count;
	return check_kind(archive, request, error) && request_switch(request, "lines", &presenter->lines, error) &&
	       request_switch(request, "full-names", &presenter->full_names, error);
}

static const char *media_type_of(const struct format *format)
{
	if (format->write == format_html)
		return TYPE_HTML;
	if (format->write == format_json || format->write == format_trace || format->write == format_survey)
		return TYPE_JSON;
	return format->flags & FORMAT_BINARY ? TYPE_BYTES : TYPE_TEXT;
}

static ssize_t append_to_report(void *report, const char *bytes, size_t size)
{
	if (size > MAX_REPORT_BYTES - ((GByteArray *)report)->len)
		return 0;
	g_byte_array_append(report, (const guint8 *)bytes, size);
	return (ssize_t)size;
}

/* The samples are at hand, so what fails is the query's fault, and would fail again. */
gboolean reports_reply(Request *request, const struct format *format, report_writer write, void *data, GError **error)
{
	g_autoptr(GByteArray) report = g_byte_array_new();
	FILE *out = fopencookie(report, "w", (cookie_io_functions_t){ .write = append_to_report });
	g_autoptr(GError) fault = NULL;
	gboolean is_too_large;

	if (!out)
		return error_errno(error, "cannot make a report");
	write(data, out, &fault);
	is_too_large = fflush(out) || ferror(out);
	fclose(out);

	if (fault)
		return error_usage(error, "%s", fault->message);
	if (is_too_large)
		return error_usage(error,
				   "this report is larger than the limit of %u MiB for an answer; ask for less time, "
				   "filter it, or let `kstrobe query` or `kstrobe report` write it",
				   MAX_REPORT_BYTES >> 20);
	if (format->write == format_html)
		request->policy = REPORT_POLICY;
	return request_reply(request, media_type_of(format), g_byte_array_free_to_bytes(g_steal_pointer(&report)));
}

/* A fleet's labels times its stacks are too many, so its survey is two sums. That by stacks goes to @frames. */
static Profile *fetch(const Archive *archive, Request *request, Presenter *presenter, Profile **frames, GError **error)
{
	const char *since = request_parameter(request, "since") ?: archive->kind == ARCHIVE_FILES ? "@0" : NULL;
	struct demand demand = { .files = request_parameters(request, "file") };
	g_autoptr(MessagePool) pool = message_pool_create();

	if (!reports_read_presenter(archive, request, presenter, error) || !presenter_prepare(presenter, error) ||
	    !reports_read_schemas(archive, request, presenter->selection, error) ||
	    !time_range_parse("", since, request_parameter(request, "until"), &demand.range, error))
		return NULL;
	demand.selection = presenter->selection;
	demand.wish = wish_of_presenter(pool, presenter, demand.range, request_parameter(request, "run"));

	/* Frames are read first, so that batches which come meanwhile never make a share of the total too large. */
	if (frames && archive->kind == ARCHIVE_FLEET && presenter->format->write == format_survey &&
	    demand.wish->drops_frames) {
		struct demand of_frames = demand;

		of_frames.wish = wish_of_frames(pool, demand.wish);
		*frames = archive->read(archive, &of_frames, error);
		if (!*frames)
			return NULL;
	}
	return archive->read(archive, &demand, error);
}

Profile *reports_fetch(const Archive *archive, Request *request, Presenter *presenter, GError **error)
{
	return fetch(archive, request, presenter, NULL, error);
}

static gboolean show(void *data, FILE *out, GError **error)
{
	const struct shown *shown = data;

	return presenter_show_apart(shown->presenter, shown->sum, shown->frames, out, error);
}

gboolean reports_serve(const Archive *archive, Request *request, GError **error)
{
	g_auto(Presenter) presenter = { 0 };
	g_autoptr(Profile) frames = NULL;
	g_autoptr(Profile) sum = fetch(archive, request, &presenter, &frames, error);

	return sum && reports_reply(request, presenter.format, show, &(struct shown){ &presenter, sum, frames }, error);
}
