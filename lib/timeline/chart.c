// SPDX-License-Identifier: GPL-2.0
#include "lib/timeline/chart.h"

#include "lib/sum.h"

/* The series of time whose profiler comes first in @profilers, or NULL. */
static const struct series *choose(const GPtrArray *all, const char *const *profilers)
{
	for (; *profilers; profilers++) {
		for (guint i = 0; i < all->len; i++) {
			const struct series *series = all->pdata[i];

			if (g_str_equal(series->profiler, *profilers) && g_str_equal(series->unit, UNIT_NANOSECONDS) &&
			    series_has_times(series))
				return series;
		}
	}
	return NULL;
}

/* Of all series, so that it is the same whichever are shown. */
static gint64 find_origin(const Profile *profile)
{
	gint64 origin = G_MAXINT64;

	for (guint i = 0; i < profile->series->len; i++) {
		const GArray *entries = ((const struct series *)profile->series->pdata[i])->entries;

		for (guint j = 0; j < entries->len; j++)
			if (g_array_index(entries, struct entry, j).time_unix_ns > 0)
				origin = MIN(origin, g_array_index(entries, struct entry, j).time_unix_ns);
	}
	if (origin == G_MAXINT64)
		return 0;
	return profile->start_unix_ns > 0 ? MIN(origin, profile->start_unix_ns) : origin;
}

static void add_pieces(Chart *chart, const Profile *profile, const struct series *series, gboolean wants_waits)
{
	const char *usual_state = wants_waits ? STATE_BLOCKED : STATE_RUNNING;

	for (guint i = 0; series && i < series->entries->len; i++) {
		const struct entry *entry = &g_array_index(series->entries, struct entry, i);
		struct piece piece = { chart->threads->owners[entry->label_set], entry, NULL, entry->time_unix_ns,
				       entry_end_unix_ns(entry) };

		if (entry->time_unix_ns <= 0 || (entry->duration_ns > 0) != wants_waits)
			continue;
		piece.state = profile_label_text(profile, entry->label_set, LABEL_STATE);
		piece.state = *piece.state ? piece.state : usual_state;
		g_array_append_val(chart->pieces, piece);
	}
}

static int compare_pieces(const void *a, const void *b)
{
	const struct piece *left = a, *right = b;

	if (left->thread != right->thread)
		return left->thread->index < right->thread->index ? -1 : 1;
	return (left->begin > right->begin) - (left->begin < right->begin);
}

/* How far a sample reaches towards a neighbour that is @room away, or that is no nearer than that if it is NULL. */
static gint64 reach(const struct piece *sample, const struct piece *neighbour, gint64 room)
{
	gint64 half = (gint64)(MIN(sample->entry->weight, SUM_MAX) / 2);

	if (!neighbour)
		return MIN(half, room);
	/* The moments lie at random in their periods, so two in a row may be up to two periods apart. */
	if (!neighbour->entry->duration_ns && room / 4 <= half)
		return room - room / 2;
	return MIN(half, room);
}

/* Pieces of one thread must not overlap, though clocks that were stepped between batches can make them. */
static void place(struct piece *piece, const struct piece *before, const struct piece *after, gint64 origin)
{
	gint64 moment = piece->begin;

	if (!piece->entry->duration_ns) {
		piece->begin -=
			reach(piece, before, before ? MAX(moment - entry_end_unix_ns(before->entry), 0) : moment);
		piece->end += reach(piece, after, (after ? after->begin : G_MAXINT64) - moment);
	}
	piece->begin = MAX(piece->begin, before ? before->end : origin);
	/* Of events with one time, Perfetto takes the ends first. */
	piece->end = MAX(piece->end, piece->begin + (piece->begin < G_MAXINT64));
}

Chart *chart_create(const Profile *profile, const GPtrArray *series, gboolean tells_hosts_apart)
{
	Chart *chart = g_new(Chart, 1);

	*chart = (Chart){
		.origin_unix_ns = find_origin(profile),
		.running = choose(series, (const char *const[]){ PROFILER_WALL, PROFILER_CPU, NULL }),
		.waiting = choose(series, (const char *const[]){ PROFILER_WALL, PROFILER_OFFCPU, PROFILER_WAKEUP,
								 PROFILER_LOCK, NULL }),
		.threads = timed_threads_create(profile, series, tells_hosts_apart),
		.pieces = g_array_new(FALSE, FALSE, sizeof(struct piece)),
	};
	add_pieces(chart, profile, chart->running, FALSE);
	add_pieces(chart, profile, chart->waiting, TRUE);
	g_array_sort(chart->pieces, compare_pieces);

	for (guint i = 0; i < chart->pieces->len; i++)
		place(&g_array_index(chart->pieces, struct piece, i), chart_neighbour(chart, i, -1),
		      chart_neighbour(chart, i, 1), chart->origin_unix_ns);
	return chart;
}

void chart_destroy(Chart *chart)
{
	timed_threads_destroy(chart->threads);
	g_array_unref(chart->pieces);
	g_free(chart);
}

gboolean chart_leaves_out(const Chart *chart, const struct series *series, const struct entry *entry)
{
	return entry->time_unix_ns > 0 && series != (entry->duration_ns ? chart->waiting : chart->running);
}

const struct piece *chart_neighbour(const Chart *chart, guint index, int step)
{
	const struct piece *piece = &g_array_index(chart->pieces, struct piece, index);

	return index + step < chart->pieces->len && piece[step].thread == piece->thread ? piece + step : NULL;
}

gint64 chart_resumed_unix_ns(const Chart *chart, guint index)
{
	const struct piece *wait = &g_array_index(chart->pieces, struct piece, index);
	const struct piece *after = chart_neighbour(chart, index, 1);

	return after && after->begin == wait->end && g_str_equal(after->state, STATE_RUNNABLE) ? after->end : wait->end;
}

gint64 entry_end_unix_ns(const struct entry *entry)
{
	gint64 end;

	return __builtin_add_overflow(entry->time_unix_ns, entry->duration_ns, &end) ? G_MAXINT64 : end;
}
