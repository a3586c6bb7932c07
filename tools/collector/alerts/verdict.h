/* SPDX-License-Identifier: GPL-2.0 */
/* What is said of a new build, and to whom. An @alert is an object as GET /v1/alerts lists them. */
#pragma once

#include "tools/collector/alerts/rules.h"
#include "tools/collector/collector.h"

#define ALERT_FIRST    "first"
#define ALERT_WAITING  "waiting"
#define ALERT_PASSED   "passed"
#define ALERT_FIRED    "fired"
#define ALERT_UNJUDGED "unjudged"

/* Compares it with the build before, and ends its waiting. It fails only where a later try may succeed. */
gboolean verdict_reach(Collector *collector, const struct rule *rule, json_t *alert, GError **error);

/* Posts it to the rule's URL, and marks it as delivered. */
gboolean verdict_deliver(const struct rule *rule, json_t *alert, GError **error);

static inline const char *alert_text(const json_t *alert, const char *key)
{
	return json_string_value(json_object_get(alert, key)) ?: "";
}

static inline gint64 alert_number(const json_t *alert, const char *key)
{
	return json_integer_value(json_object_get(alert, key));
}
