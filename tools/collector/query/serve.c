// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/query/serve.h"

#include "lib/error.h"
#include "lib/schema/schema.h"
#include "tools/collector/query/gather.h"

static const char *type_of(const struct format *format)
{
	if (format->write == format_html)
		return "text/html; charset=utf-8";
	if (g_str_has_suffix(format->name, "json") || format->write == format_trace)
		return TYPE_JSON;
	return format->flags & FORMAT_BINARY ? TYPE_BYTES : TYPE_TEXT;
}

static gboolean read_switch(const Request *request, const char *name, gboolean *value, GError **error)
{
	const char *text = request_parameter(request, name);

	*value = text && g_strv_contains((const char *const[]){ "", "1", "true", NULL }, text);
	return *value || !text || g_strv_contains((const char *const[]){ "0", "false", NULL }, text) ||
	       error_usage(error, "%s takes true or false, not '%s'", name, text);
}

gboolean query_read_schemas(Selection *selection, const Request *request, GError **error)
{
	for (char **text = request_parameters(request, "schema"); text && *text; text++) {
		Schema *schema = schema_load_inline(*text, error);

		if (!schema)
			return FALSE;
		g_ptr_array_add(selection->schemas, schema);
	}
	return TRUE;
}

gboolean query_read_presenter(Presenter *presenter, Request *request, GError **error)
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
				  .is_of_fleet = TRUE,
				  .notices = request->notices };
	if (!g_ascii_string_to_signed(rows, 10, 0, G_MAXINT, &row_count, NULL))
		return error_usage(error, "rows takes a number from 0 up, not '%s'", rows);
	presenter->rows = (int)row_count;
	return read_switch(request, "lines", &presenter->lines, error) &&
	       read_switch(request, "full-names", &presenter->full_names, error);
}

/* What fails from here on is the query's fault, and would fail again. */
static gboolean show(const Presenter *presenter, Profile *sum, Request *request, GError **error)
{
	g_autoptr(GError) fault = NULL;
	g_autofree char *text = NULL;
	gsize size = 0;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return error_errno(error, "cannot make a report");
	presenter_show(presenter, sum, out, &fault);
	if (fclose(out))
		return error_errno(error, "cannot make a report");
	if (fault)
		return error_usage(error, "%s", fault->message);
	return request_reply(request, type_of(presenter->format), g_bytes_new_take(g_steal_pointer(&text), size));
}

gboolean query_serve_report(Collector *collector, Request *request, GError **error)
{
	g_autoptr(MessagePool) pool = message_pool_create();
	g_auto(Presenter) presenter = { 0 };
	g_autoptr(Profile) sum = NULL;
	struct time_range range;
	const Wish *wish;

	if (!query_read_presenter(&presenter, request, error) || !presenter_prepare(&presenter, error) ||
	    !query_read_schemas(presenter.selection, request, error) ||
	    !time_range_parse("", request_parameter(request, "since"), request_parameter(request, "until"), &range,
			      error))
		return FALSE;
	wish = wish_of_presenter(pool, &presenter, range, request_parameter(request, "run"));
	sum = gather(collector, wish, error);
	if (!sum)
		return FALSE;
	if (!sum->series->len)
		return http_fail(error, 404, "%s", wish_explain_nothing(wish, sum));
	wish_finish(wish, presenter.selection, sum);
	return show(&presenter, sum, request, error);
}

gboolean query_serve_sum(Collector *collector, Request *request, GError **error)
{
	g_autoptr(MessagePool) pool = message_pool_create();
	const Wish *wish = message_pool_unpack(pool, &kstrobe__v1__wish__descriptor, request->body->data,
					       request->body->len, NULL);
	g_autoptr(Profile) sum = NULL;

	if (!wish)
		return error_usage(error, "the body must be a kstrobe.v1.Wish");
	sum = gather(collector, wish, error);
	return sum && request_reply(request, TYPE_PROTOBUF, wish_pack_sum(sum));
}
