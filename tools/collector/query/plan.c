// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/query/plan.h"

#include "lib/error.h"
#include "tools/collector/rollups.h"
#include "tools/collector/words.h"

struct planning {
	GArray *pieces;
	const GArray *hours;
	gboolean takes_rollups;
	guint missed_hours;
};

static void clear_piece(void *piece)
{
	GArray *batches = (GArray *)((struct piece *)piece)->range.batches;

	g_clear_pointer(&batches, g_array_unref);
}

static gboolean takes_rollups(const Wish *wish)
{
	for (gsize i = 0; i < wish->n_keys; i++)
		if (!words_is_rollup_key(wish->keys[i]))
			return FALSE;
	return !wish->keeps_all_labels && !wish_takes_snapshots(wish) && wish->bucket_ms % MS_PER_HOUR == 0;
}

/* The last piece, if it can be made longer, and else a new one. */
static struct piece *extend(struct planning *planning, struct piece wanted, gboolean may_join)
{
	GArray *pieces = planning->pieces;
	struct piece *last = may_join && pieces->len ? &g_array_index(pieces, struct piece, pieces->len - 1) : NULL;

	if (last && last->range.tier == wanted.range.tier && last->cut_ms == wanted.cut_ms) {
		last->range.to_ms = wanted.range.to_ms;
		last->last_ms = MAX(last->last_ms, wanted.last_ms);
		return last;
	}
	if (wanted.range.tier == TIER_HOURLY)
		wanted.range.batches = g_array_new(FALSE, FALSE, sizeof(guint64));
	g_array_append_val(pieces, wanted);
	return &g_array_index(pieces, struct piece, pieces->len - 1);
}

static void plan_stretch(struct planning *planning, gint64 from_ms, gint64 to_ms)
{
	gboolean may_join = FALSE;

	for (guint i = 0; i < planning->hours->len; i++) {
		const struct hour *hour = &g_array_index(planning->hours, struct hour, i);
		struct piece piece = { { TIER_RAW, MAX(from_ms, hour->start_ms),
					 MIN(to_ms, hour->start_ms + MS_PER_HOUR), NULL },
				       from_ms,
				       hour->first_ms,
				       hour->last_ms };
		gboolean is_whole = piece.range.to_ms - piece.range.from_ms == MS_PER_HOUR;

		if (piece.range.from_ms >= piece.range.to_ms)
			continue;
		if (hour->state != HOUR_RAW && planning->takes_rollups && is_whole) {
			piece.range.tier = TIER_HOURLY;
			g_array_append_val((GArray *)extend(planning, piece, may_join)->range.batches, hour->id);
		} else if (hour->state != HOUR_EXPIRED) {
			extend(planning, piece, may_join);
		} else {
			planning->missed_hours++;
			may_join = FALSE;
			continue;
		}
		may_join = TRUE;
	}
}

static gint64 next_cut(const Wish *wish, gint64 after_ms, gint64 end_ms)
{
	for (gsize i = 0; i < wish->n_cuts_unix_ms; i++)
		if (wish->cuts_unix_ms[i] > after_ms)
			end_ms = MIN(end_ms, wish->cuts_unix_ms[i]);
	return end_ms;
}

GArray *plan_pieces(Store *store, const Wish *wish, struct store_horizon horizon, Profile *sum, GError **error)
{
	gint64 from_ms = MAX(wish->since_unix_ms, horizon.hourly_ms);
	gint64 to_ms = CLAMP(wish->until_unix_ms, from_ms, horizon.now_ms + MS_PER_DAY);
	struct planning planning = { .takes_rollups = takes_rollups(wish) };
	g_autoptr(GArray) hours = NULL;
	g_autofree char *missed = NULL;

	if (wish->n_cuts_unix_ms > PLAN_MAX_CUTS) {
		error_usage(error, "a query of the collector may compare time at most %d times", PLAN_MAX_CUTS);
		return NULL;
	}
	hours = from_ms < to_ms ? rollups_list_hours(store, from_ms, to_ms, error) : g_array_new(FALSE, FALSE, 1);
	if (!hours)
		return NULL;

	planning.hours = hours;
	planning.pieces = g_array_new(FALSE, FALSE, sizeof(struct piece));
	g_array_set_clear_func(planning.pieces, clear_piece);
	for (gint64 end_ms; from_ms < to_ms; from_ms = end_ms) {
		end_ms = next_cut(wish, from_ms, to_ms);
		plan_stretch(&planning, from_ms, end_ms);
	}

	missed = g_strdup_printf("warning: past retention.raw, samples are kept only by service and whole hour, so "
				 "this query leaves some out (hours or parts of hours: %u)",
				 planning.missed_hours);
	if (planning.missed_hours)
		profile_add_notice(sum, missed);
	return planning.pieces;
}
