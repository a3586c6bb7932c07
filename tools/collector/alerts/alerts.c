// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/alerts/alerts.h"

#include "daemon/capture/clock.h"
#include "lib/error.h"
#include "tools/collector/alerts/deployed.h"
#include "tools/collector/alerts/verdict.h"
#include "tools/collector/chore.h"

#define KIND	       "alert"
#define LOOKS_PER_WAIT 5

/* The rule's records, by build. */
static json_t *load(Store *store, const struct rule *rule, GError **error)
{
	g_autofree char *first = g_strconcat(rule->map->key, "/", NULL),
			*last = g_strconcat(first, STORE_LAST_KEY, NULL);
	g_autoptr(GArray) records = store->get_records(store, KIND, first, last, error);
	json_t *alerts = records ? json_object() : NULL;

	for (guint i = 0; records && i < records->len; i++) {
		GBytes *value = g_array_index(records, struct store_record, i).value;
		json_t *alert = json_loadb(g_bytes_get_data(value, NULL), g_bytes_get_size(value), 0, NULL);

		if (alert)
			json_object_set_new(alerts, alert_text(alert, "build"), alert);
	}
	return alerts;
}

static gboolean save(Collector *collector, const json_t *alert, GError **error)
{
	g_autofree char *key = g_strconcat(alert_text(alert, "rule"), "/", alert_text(alert, "build"), NULL);
	char *text = json_dumps(alert, JSON_COMPACT);
	g_autoptr(GBytes) value = g_bytes_new_take(text, strlen(text));
	gint64 expires_ms = store_now_ms() + (gint64)(collector->settings->retention.hourly_ns / NS_PER_MS);

	return collector->store->put_record(collector->store, KIND, key, value, expires_ms, error);
}

/* Of those that ran last, the most sampled. */
static const json_t *find_previous(json_t *alerts, const char *binary)
{
	const json_t *best = NULL;
	const char *build;
	json_t *alert;

	json_object_foreach(alerts, build, alert) {
		gint64 later_ms = alert_number(alert, "last_seen_unix_ms") - alert_number(best, "last_seen_unix_ms");

		if (g_str_equal(alert_text(alert, "binary"), binary) &&
		    (later_ms ?: alert_number(alert, "samples") - alert_number(best, "samples")) > 0)
			best = alert;
	}
	return best;
}

static json_t *create_alert(const struct rule *rule, const struct deployed *deployed, json_t *alerts, gint64 now_ms)
{
	const json_t *previous = find_previous(alerts, deployed->binary);
	json_t *alert = json_pack("{ss ss ss ss ss sI}", "rule", rule->map->key, "service", rule->service, "binary",
				  deployed->binary, "build", deployed->build, "state",
				  previous ? ALERT_WAITING : ALERT_FIRST, "first_seen_unix_ms", (json_int_t)now_ms);

	if (previous) {
		json_object_set(alert, "previous_build", json_object_get(previous, "build"));
		json_object_set(alert, "previous_seen_unix_ms", json_object_get(previous, "last_seen_unix_ms"));
	}
	return alert;
}

/* Builds that appear together are not each other's previous ones, so @alerts changes only at the end. */
static gboolean note_builds(Collector *collector, const struct rule *rule, json_t *alerts, GError **error)
{
	gint64 now_ms = store_now_ms();
	g_autoptr(GPtrArray) builds =
		deployed_list(collector, rule, now_ms - (gint64)(rule->wait_ns / NS_PER_MS), error);
	json_auto_t *seen = json_object();

	for (guint i = 0; builds && i < builds->len; i++) {
		const struct deployed *deployed = builds->pdata[i];
		json_t *alert = json_copy(json_object_get(alerts, deployed->build))
					?: create_alert(rule, deployed, alerts, now_ms);

		json_object_set_new(alert, "last_seen_unix_ms", json_integer(now_ms));
		json_object_set_new(alert, "samples", json_integer((json_int_t)deployed->samples));
		json_object_set_new(seen, deployed->build, alert);
		if (!save(collector, alert, error))
			return FALSE;
	}
	json_object_update(alerts, seen);
	return builds != NULL;
}

static gboolean is_due(const struct rule *rule, const json_t *alert)
{
	return g_str_equal(alert_text(alert, "state"), ALERT_WAITING) &&
	       store_now_ms() - alert_number(alert, "first_seen_unix_ms") >= (gint64)(rule->wait_ns / NS_PER_MS);
}

static gboolean is_undelivered(const struct rule *rule, const json_t *alert)
{
	return rule->url && g_str_equal(alert_text(alert, "state"), ALERT_FIRED) &&
	       !json_object_get(alert, "delivered");
}

static gboolean watch(Collector *collector, const struct rule *rule, GError **error)
{
	json_auto_t *alerts = load(collector->store, rule, error);
	const char *build;
	json_t *alert;

	if (!alerts || !note_builds(collector, rule, alerts, error))
		return FALSE;

	json_object_foreach(alerts, build, alert)
		if (is_due(rule, alert) &&
		    (!verdict_reach(collector, rule, alert, error) || !save(collector, alert, error)))
			return FALSE;
	json_object_foreach(alerts, build, alert)
		if (is_undelivered(rule, alert) &&
		    (!verdict_deliver(rule, alert, error) || !save(collector, alert, error)))
			return FALSE;
	return TRUE;
}

/* One rule's failure does not hold up the others. */
static gboolean watch_all(Collector *collector, GError **error)
{
	gboolean has_failed = FALSE;

	for (guint i = 0; i < collector->rules->len; i++) {
		const struct rule *rule = collector->rules->pdata[i];
		g_autoptr(GError) fault = NULL;

		if (!watch(collector, rule, &fault) && !has_failed)
			has_failed = !error_failed(error, "%s: %s", rule->map->key, fault->message);
	}
	return !has_failed;
}

void alerts_start(Collector *collector)
{
	guint64 wait_ns = G_MAXUINT64;

	for (guint i = 0; i < collector->rules->len; i++)
		wait_ns = MIN(wait_ns, ((struct rule *)collector->rules->pdata[i])->wait_ns);
	if (collector->rules->len)
		chore_start(collector, "watching for new builds", wait_ns / LOOKS_PER_WAIT, watch_all);
}

gboolean alerts_serve(Collector *collector, Request *request, GError **error)
{
	json_auto_t *list = json_array();

	for (guint i = 0; i < collector->rules->len; i++) {
		json_auto_t *alerts = load(collector->store, collector->rules->pdata[i], error);
		const char *build;
		json_t *alert;

		if (!alerts)
			return FALSE;
		json_object_foreach(alerts, build, alert)
			json_array_append(list, alert);
	}
	return request_reply_json(request, json_pack("{sO}", "alerts", list));
}
