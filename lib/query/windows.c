// SPDX-License-Identifier: GPL-2.0
#include "lib/query/windows.h"

#include "lib/snapshots.h"
#include "lib/view.h"

/* A window closes a little after it is due, so a bound this near to its edge is taken to be on it. */
#define SLACK_PARTS 50

/* In this order, AND is the lesser of two and OR the greater. */
enum outlook {
	NEVER,
	MAYBE,
	ALWAYS
};

/* What can be said of a batch's samples from their time alone. @time_unix_ns is NULL if they have none. */
static enum outlook outlook_of(const struct query_node *node, const gint64 *time_unix_ns, gint64 start_unix_ns)
{
	const struct query_comparison *comparison = &node->comparison;
	enum outlook outlook = node->kind == QUERY_OR ? NEVER : ALWAYS;

	if (node->kind == QUERY_STACK || (node->kind == QUERY_COMPARISON && comparison->field != FIELD_TIME))
		return MAYBE;
	if (node->kind == QUERY_COMPARISON)
		return time_unix_ns && query_compare(comparison, *time_unix_ns,
						     match_time_bound(comparison, start_unix_ns))
			       ? ALWAYS
			       : NEVER;

	for (guint i = 0; i < node->children->len; i++) {
		enum outlook child = outlook_of(node->children->pdata[i], time_unix_ns, start_unix_ns);

		outlook = node->kind == QUERY_OR ? MAX(outlook, child) : MIN(outlook, child);
	}
	return node->kind == QUERY_NOT ? ALWAYS - outlook : outlook;
}

static void rule_out(Profile *batch)
{
	batch->start_unix_ns = 0;
	batch->duration_ns = 0;
	for (guint i = 0; i < batch->series->len; i++) {
		struct series *series = batch->series->pdata[i];
		g_autoptr(GArray) entries = series_take_entries(series);

		/* Snapshots of other times are no part of any whole. */
		for (guint j = 0; j < entries->len && !snapshots_are_event(series->event); j++)
			series_leave_out(series, g_array_index(entries, struct entry, j));
		g_array_set_size(series->losses, 0);
		series->throttled = 0;
	}
}

gint64 windows_round_down(gint64 number, gint64 width)
{
	gint64 rest = number % width, result;

	return __builtin_sub_overflow(number, rest < 0 ? rest + width : rest, &result) ? G_MININT64 : result;
}

static gint64 round_time(const struct windows *windows, const Query *query, gint64 time_unix_ns, gint64 duration_ns,
			 gboolean *straddles)
{
	gint64 rounded = G_MININT64, slack_ns = duration_ns / SLACK_PARTS;

	for (guint i = 0; i < query->comparisons->len; i++) {
		const struct query_comparison *comparison = query->comparisons->pdata[i];
		gint64 bound = match_time_bound(comparison, windows->start_unix_ns), distance_ns;

		if (comparison->field != FIELD_TIME || comparison->test == TEST_EXISTS)
			continue;
		if (bound <= time_unix_ns)
			rounded = MAX(rounded, bound < time_unix_ns ? bound + 1 : bound);
		if (!__builtin_sub_overflow(MAX(bound, time_unix_ns), MIN(bound, time_unix_ns), &distance_ns))
			*straddles |= distance_ns < duration_ns / 2 - slack_ns;
	}

	for (guint i = 0; i < query->keys->len; i++) {
		const struct query_key *key = &g_array_index(query->keys, struct query_key, i);

		if (key->field != FIELD_TIME)
			continue;
		rounded = MAX(rounded, windows_round_down(time_unix_ns, key->width));
		*straddles |= key->width < duration_ns - slack_ns;
	}
	return rounded;
}

static void add_time(struct windows *windows, const Query *query, Profile *batch, gint64 time_unix_ns,
		     gboolean has_own_times)
{
	struct label label = { .key = profile_add_string(batch, LABEL_TIME), .text = LABEL_IS_NUMBER };
	gboolean straddles = FALSE;

	label.number = round_time(windows, query, time_unix_ns, (gint64)batch->duration_ns, &straddles);
	batch->labels = profile_change_label(batch, batch->labels, label.key, &label);
	if (straddles && !has_own_times) {
		windows->straddling++;
		windows->longest_straddling_ns = MAX(windows->longest_straddling_ns, batch->duration_ns);
	}
}

/* Returns whether any has a time of its own. */
static gboolean add_own_times(const struct windows *windows, const Query *query, Profile *batch, struct series *series)
{
	struct label label = { .key = profile_add_string(batch, LABEL_TIME), .text = LABEL_IS_NUMBER };
	g_autoptr(GArray) entries = series_has_times(series) ? series_take_entries(series) : NULL;
	gboolean straddles = FALSE;

	for (guint i = 0; entries && i < entries->len; i++) {
		struct entry entry = g_array_index(entries, struct entry, i);

		if (entry.time_unix_ns) {
			label.number = round_time(windows, query, entry.time_unix_ns, 0, &straddles);
			entry.label_set = profile_change_label(batch, entry.label_set, label.key, &label);
		}
		series_add_entry(series, entry);
	}
	return entries != NULL;
}

void windows_mark(struct windows *windows, const Query *query, Profile *batch)
{
	gint64 start = batch->start_unix_ns, middle = middle_unix_ns(start, batch->duration_ns);
	gboolean has_own_times = FALSE;

	if (!query_uses(query, FIELD_TIME, FIELD_TIME))
		return;

	if (start) {
		windows->start_unix_ns = windows->start_unix_ns ?: start;
		windows->earliest_unix_ns = MIN(windows->earliest_unix_ns ?: start, start);
		for (guint i = 0; i < batch->series->len; i++)
			has_own_times |= add_own_times(windows, query, batch, batch->series->pdata[i]);
		add_time(windows, query, batch, middle, has_own_times);
	} else {
		windows->without_time++;
	}

	if (query->where && !has_own_times &&
	    outlook_of(query->where, start ? &middle : NULL, windows->start_unix_ns) == NEVER)
		rule_out(batch);
}

gboolean windows_began_late(const struct windows *windows, const Query *query)
{
	for (guint i = 0; i < query->comparisons->len; i++)
		if (((struct query_comparison *)query->comparisons->pdata[i])->is_offset)
			return windows->earliest_unix_ns < windows->start_unix_ns;
	return FALSE;
}

void windows_add_notices(struct windows *windows, Profile *profile)
{
	g_autofree char *longest = amount_describe(windows->longest_straddling_ns, UNIT_NANOSECONDS);
	g_autofree char *coarse = g_strdup_printf(
		"a sample's time is known only to its batch's window, so a window that straddles a bound or bucket "
		"counts as a whole where its middle is (such windows: %" G_GUINT64_FORMAT
		", of up to %s); `record --window` makes shorter ones, and --timeline keeps times",
		windows->straddling, longest);

	if (windows->straddling)
		profile_add_notice(profile, coarse);
	if (windows->without_time)
		profile_add_notice(profile, "some input states no time, so no comparison of time holds for it");
	windows->straddling = windows->longest_straddling_ns = windows->without_time = 0;
}
