// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/store/clickhouse_client.h"

#include "lib/error.h"
#include "lib/http.h"

#define MAX_REPLY_BYTES	 ((gsize)4 << 30)
#define MAX_QUOTED_CHARS 600

/* One part in so many of the time-out is kept for finding out which shard is silent. */
#define DIAGNOSIS_SHARE 5

/* It bounds the engine's memory. A sum may pass through more groups than it ends with. */
#define MAX_GROUPS    (4 * STORE_MAX_SUMS)
#define TOO_MANY_ROWS "Code: 158"

/*
 * The server holds an answer back until it is whole, or it would append errors to one with status 200. Whatever the
 * user's profile says, a limit that is reached or a shard that is down is an error.
 */
#define SETTINGS                                                                                                       \
	"/?wait_end_of_query=1&buffer_size=16777216&insert_distributed_sync=1&skip_unavailable_shards=0"               \
	"&read_overflow_mode=throw&result_overflow_mode=throw&timeout_overflow_mode=throw&set_overflow_mode=throw"     \
	"&group_by_overflow_mode=throw&distinct_overflow_mode=throw&join_overflow_mode=throw&sort_overflow_mode=throw" \
	"&transfer_overflow_mode=throw"

static gint64 monotonic_ms(void)
{
	return g_get_monotonic_time() / G_TIME_SPAN_MILLISECOND;
}

Call call_begin(const Store *store)
{
	const ClickHouse *house = (const ClickHouse *)store;

	return (Call){ .house = house,
		       .deadline_ms = monotonic_ms() + house->timeout_ms,
		       .url = house->url,
		       .database = house->database,
		       .path = g_string_new(NULL),
		       .form = g_string_new(NULL),
		       .boundary = g_uuid_string_random() };
}

static void drop_answer(Call *call)
{
	if (call->answer.failed && !call->error)
		error_failed(&call->error, "ClickHouse: an answer ends within a row");
	call->answer = (struct cursor){ 0 };
	g_clear_pointer(&call->reply, g_bytes_unref);
}

gboolean call_end(Call *call, GError **error)
{
	drop_answer(call);
	g_string_free(call->path, TRUE);
	g_string_free(call->form, TRUE);
	g_free(call->boundary);
	if (!call->error)
		return TRUE;
	g_propagate_error(error, call->error);
	return FALSE;
}

GArray *call_end_with(Call *call, GArray *results, GError **error)
{
	if (!call_end(call, error))
		g_clear_pointer(&results, g_array_unref);
	return results;
}

static void append_decimal(GString *text, guint64 number)
{
	char digits[sizeof("18446744073709551615")];

	g_string_append_len(text, digits, g_snprintf(digits, sizeof(digits), UNSIGNED, number));
}

/* ClickHouse 18 misreads a part of a form that ends with a line feed, as binary numbers may. */
void call_attach(Call *call, const char *name, const GArray *ids, const GArray *groups)
{
	g_string_append_printf(call->path, "&%1$s_format=TabSeparated&%1$s_structure=%1$s_id%%20UInt64", name);
	if (groups)
		g_string_append_printf(call->path, ",%s_group%%20UInt32", name);

	g_string_append_printf(call->form,
			       "--%1$s\r\nContent-Disposition: form-data; name=\"%2$s\"; filename=\"%2$s\"\r\n\r\n",
			       call->boundary, name);
	for (guint i = 0; i < ids->len; i++) {
		if (i)
			g_string_append_c(call->form, '\n');
		append_decimal(call->form, g_array_index(ids, guint64, i));
		if (groups)
			append_decimal(g_string_append_c(call->form, '\t'), g_array_index(groups, guint32, i));
	}
	g_string_append(call->form, "\r\n");
}

static GBytes *request(const Call *call, const char *url, struct http_call *http, gint64 left_ms, GError **error)
{
	http->timeout_ms = CLAMP(left_ms, 1, G_MAXINT);
	http->max_reply_bytes = MAX_REPLY_BYTES;
	return http_request(&(struct http_peer){ .url = url, .ca_file = call->house->ca_file }, http, error);
}

/* What is wrong with the first shard that gives no sign of life, or NULL. */
static GError *find_silent_shard(const Call *call)
{
	GError *silence = NULL;

	for (char **url = call->house->shards; url && *url && !silence && monotonic_ms() < call->deadline_ms; url++) {
		g_autoptr(GBytes) reply = request(call, *url, &(struct http_call){ .path = "/ping" },
						  call->deadline_ms - monotonic_ms(), &silence);

		if (silence && silence->domain == HTTP_ERROR)
			g_clear_error(&silence);
	}
	return silence;
}

static void explain(Call *call, const GError *failure)
{
	g_autofree char *quoted = g_utf8_make_valid(failure->message, -1);
	g_autoptr(GError) silence = NULL;

	if (strstr(quoted, TOO_MANY_ROWS) && strstr(quoted, "GROUP BY")) {
		store_fail_too_many(&call->error);
		return;
	}
	silence = *call->house->all ? find_silent_shard(call) : NULL;
	if (silence) {
		error_failed(&call->error, "ClickHouse: a shard is down or frozen: %s", silence->message);
		return;
	}
	if (g_utf8_strlen(quoted, -1) > MAX_QUOTED_CHARS)
		*g_utf8_offset_to_pointer(quoted, MAX_QUOTED_CHARS) = '\0';
	error_failed(&call->error, "ClickHouse: %s", g_strdelimit(quoted, "\r\n", ' '));
}

static GString *path_of(const Call *call, gint64 left_ms)
{
	GString *path = g_string_new(SETTINGS);
	long left_s = MAX(left_ms, 0) / MS_PER_SECOND + 1;

	/* So that the server gives up soon after we do. Its own default for reaching a shard is as low as 50 ms. */
	g_string_append_printf(path, "&max_execution_time=%ld&receive_timeout=%ld&send_timeout=%ld", left_s, left_s,
			       left_s);
	g_string_append_printf(path, "&connect_timeout_with_failover_ms=%ld", left_s * MS_PER_SECOND / 4);
	g_string_append_printf(path, "&max_rows_to_group_by=%u", MAX_GROUPS);
	if (call->block_rows)
		g_string_append_printf(path, "&max_block_size=%u", call->block_rows);
	http_add_parameter(path, "database", call->database);
	return g_string_append(path, call->path->str);
}

/* The statement is the body, unless data or attached tables are. */
static void send_statement(Call *call, const char *sql, GBytes *data)
{
	gint64 kept_ms = *call->house->all ? call->house->timeout_ms / DIAGNOSIS_SHARE : 0;
	gint64 left_ms = call->deadline_ms - kept_ms - monotonic_ms();
	g_autofree char *form_type = g_strconcat("Content-Type: multipart/form-data; boundary=", call->boundary, NULL);
	const char *headers[] = { call->form->len ? form_type : "Content-Type: application/octet-stream",
				  "Expect:", NULL };
	g_autoptr(GString) path = path_of(call, left_ms);
	g_autoptr(GError) failure = NULL;
	g_autoptr(GBytes) body = NULL;

	if (call->form->len) {
		g_string_append_printf(call->form, "--%s--\r\n", call->boundary);
		data = body = g_bytes_new_static(call->form->str, call->form->len);
	}
	if (data)
		http_add_parameter(path, "query", sql);
	else
		data = body = g_bytes_new_static(sql, strlen(sql));

	call->reply =
		request(call, call->url, &(struct http_call){ .path = path->str, .headers = headers, .body = data },
			left_ms, &failure);
	if (!call->reply)
		explain(call, failure);
}

static void execute(Call *call, const char *sql, GBytes *data)
{
	gsize size = 0;

	drop_answer(call);
	if (!call->error)
		send_statement(call, sql, data);
	if (call->reply) {
		call->answer.at = g_bytes_get_data(call->reply, &size);
		call->answer.end = call->answer.at + size;
	}
	g_string_truncate(call->path, 0);
	g_string_truncate(call->form, 0);
}

void call_run(Call *call, const char *format, ...)
{
	g_autofree char *sql = NULL;
	va_list arguments;

	va_start(arguments, format);
	sql = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	execute(call, sql, NULL);
}

void call_select(Call *call, const char *format, ...)
{
	g_autofree char *sql = NULL;
	va_list arguments;

	va_start(arguments, format);
	sql = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	call_run(call, "%s FORMAT RowBinary", sql);
}

void call_insert(Call *call, const char *table, const char *all, GBytes *block)
{
	g_autofree char *sql = g_strdup_printf("INSERT INTO %s%s FORMAT Native", table, all);

	execute(call, sql, block);
}

GArray *call_numbers(Call *call)
{
	GArray *numbers = g_array_new(FALSE, FALSE, sizeof(guint64));

	while (call_has_row(call))
		g_array_append_val(numbers, (guint64){ call_number(call) });
	return numbers;
}
