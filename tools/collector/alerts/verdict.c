// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/alerts/verdict.h"

#include "daemon/capture/clock.h"
#include "lib/error.h"
#include "tools/server/compare.h"

#define ROWS		    "20"
#define DELIVERY_TIMEOUT_MS 10000

static void add_time(Request *request, const char *name, gint64 unix_ms)
{
	g_autofree char *text = g_strdup_printf("@%" G_GINT64_FORMAT, unix_ms / MS_PER_SECOND);

	request_add_parameter(request, name, text);
}

static void add_side(Request *request, const char *name, const char *build)
{
	g_autofree char *condition = rule_condition("binary", build);

	request_add_parameter(request, name, condition);
}

/* The sides are told apart by build, so both may run at once, as in a rolling update. */
static void add_parameters(const struct rule *rule, const json_t *alert, Request *request)
{
	gint64 wait_ms = (gint64)(rule->wait_ns / NS_PER_MS), end_ms = store_now_ms() + MS_PER_SECOND;

	rule_add_parameters(rule, request);
	add_side(request, "before", alert_text(alert, "previous_build"));
	add_side(request, "after", alert_text(alert, "build"));
	add_time(request, "before-since", alert_number(alert, "previous_seen_unix_ms") - 3 * wait_ms);
	add_time(request, "before-until", end_ms);
	add_time(request, "since", alert_number(alert, "first_seen_unix_ms") - wait_ms);
	add_time(request, "until", end_ms);
}

static json_t *path_of(const Request *request)
{
	g_auto(GStrv) names = g_strsplit(COMPARE_PARAMETERS, " ", 0);
	g_autoptr(GString) path = g_string_new(COMPARE_PATH);

	for (char **name = names; *name; name++)
		for (char **value = request_parameters(request, *name); value && *value; value++)
			http_add_parameter(path, *name, *value);
	return json_string(path->str);
}

static void conclude(json_t *alert, const char *state, const GPtrArray *notices)
{
	g_autoptr(GString) text = g_string_new(NULL);

	g_string_printf(text, "alert %s %s: %s of service %s, build %s against %s", alert_text(alert, "rule"), state,
			alert_text(alert, "binary"), alert_text(alert, "service"), alert_text(alert, "build"),
			alert_text(alert, "previous_build"));
	for (guint i = 0; i < notices->len; i++)
		g_string_append_printf(text, "; %s", (char *)notices->pdata[i]);

	notice("%s", text->str);
	json_object_set_new(alert, "state", json_string(state));
	json_object_set_new(alert, "text", json_string(text->str));
}

gboolean verdict_reach(Collector *collector, const struct rule *rule, json_t *alert, GError **error)
{
	g_auto(Request) request = { 0 };
	g_autoptr(GError) fault = NULL;
	json_t *diff;

	request_init(&request);
	add_parameters(rule, alert, &request);
	json_object_set_new(alert, "path", path_of(&request));
	request_add_parameter(&request, "rows", ROWS);

	if (compare_serve(&collector->archive, &request, &fault)) {
		diff = json_loadb(g_bytes_get_data(request.reply, NULL), g_bytes_get_size(request.reply), 0, NULL);
		conclude(alert, alert_number(diff, "crossed") ? ALERT_FIRED : ALERT_PASSED, request.notices);
		json_object_set_new(alert, "diff", diff);
		return TRUE;
	}
	if (!error_is_usage(fault) && !g_error_matches(fault, HTTP_ERROR, 404))
		return error_failed(error, "%s", fault->message);

	g_ptr_array_add(request.notices, g_strdup(fault->message));
	conclude(alert, ALERT_UNJUDGED, request.notices);
	return TRUE;
}

gboolean verdict_deliver(const struct rule *rule, json_t *alert, GError **error)
{
	char *text = json_dumps(alert, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9));
	g_autoptr(GBytes) body = g_bytes_new_take(text, strlen(text));
	const struct http_call call = { .path = "",
					.headers = (const char *const[]){ "Content-Type: " TYPE_JSON, NULL },
					.body = body,
					.timeout_ms = DELIVERY_TIMEOUT_MS };
	g_autoptr(GBytes) reply = http_request(&(struct http_peer){ rule->url, NULL, rule->ca_file }, &call, error);

	if (reply)
		json_object_set_new(alert, "delivered", json_true());
	return reply != NULL;
}
