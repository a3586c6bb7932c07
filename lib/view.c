// SPDX-License-Identifier: GPL-2.0
#include "lib/view.h"

#include "lib/sum.h"

const char *const *view_keys(const struct view *view)
{
	static const char *const by_function[] = { KEY_FUNCTION, NULL };

	return view->keys ? view->keys : by_function;
}

gboolean view_has_key(const struct view *view, const char *key)
{
	return g_strv_contains(view_keys(view), key);
}

gboolean view_key_is_label(const char *key)
{
	static const char *const of_frames[] = { KEY_FUNCTION, KEY_FILE, KEY_LINE, KEY_BINARY, KEY_KIND, NULL };

	return !g_strv_contains(of_frames, key);
}

gboolean view_key_is_time(const char *key)
{
	return g_str_has_prefix(key, KEY_TIME "(");
}

guint64 view_value(const struct view *view, struct amount amount)
{
	return view->measure == MEASURE_SAMPLES ? amount.samples : amount.weight;
}

char *view_describe(const struct view *view, const struct series *series, guint64 value)
{
	return amount_describe(value, view->measure == MEASURE_SAMPLES ? "" : series->unit);
}

char *amount_describe(guint64 value, const char *unit)
{
	if (!g_str_equal(unit, UNIT_NANOSECONDS))
		return g_strdup_printf("%" G_GUINT64_FORMAT, value);
	if (value >= 1000000000)
		return g_strdup_printf("%.2f s", (double)value / 1e9);
	if (value >= 1000000)
		return g_strdup_printf("%.1f ms", (double)value / 1e6);
	if (value >= 1000)
		return g_strdup_printf("%.1f us", (double)value / 1e3);
	return g_strdup_printf("%" G_GUINT64_FORMAT " ns", value);
}

double amount_percent(guint64 part, guint64 whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

void amount_add(struct amount *sum, struct amount amount)
{
	sum_add(&sum->weight, amount.weight);
	sum_add(&sum->samples, amount.samples);
}
