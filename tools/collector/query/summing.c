// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/query/summing.h"

#include "daemon/capture/clock.h"
#include "lib/error.h"
#include "lib/merge.h"
#include "lib/query/match.h"
#include "lib/query/windows.h"
#include "lib/snapshots.h"
#include "lib/sum.h"
#include "tools/collector/choosing.h"
#include "tools/collector/query/plan.h"
#include "tools/collector/query/sieve.h"
#include "tools/collector/query/stacks.h"

/* The series that the store need not tell apart. Its id is the store's number for the group. */
struct group {
	struct series *series;
	guint64 labels;
};

struct summing {
	Store *store;
	const Wish *wish;
	Query *query;
	SeriesBook *book;
	Profile *sum;
	Intern *groups;
	/* Of all pieces, or NULL. A labels_group is a set in the sum plus 1, or 0; a bucket is its time label. */
	GArray *sums;
	gint64 first_ms, last_ms;
	gboolean has_chosen;
};

static gboolean is_asked_for(const Wish *wish, const SeriesWord *word)
{
	return (!words_snapshot(word) || wish_takes_snapshots(wish)) &&
	       (!*wish->event || !g_ascii_strcasecmp(wish->event, word->event)) &&
	       (!*wish->profiler || !g_ascii_strcasecmp(wish->profiler, word->profiler));
}

/* NULL if the sum is full. */
static struct series *series_for(const struct summing *summing, const SeriesWord *word)
{
	struct series *series =
		profile_series_like(summing->sum, &(struct series){ .profiler = word->profiler,
								    .event = word->event,
								    .unit = word->unit,
								    .source = word->source,
								    .period = word->period,
								    .frequency_hz = word->frequency_hz });

	if (summing->sum->series->len <= PROFILE_MAX_SERIES)
		return series;
	g_ptr_array_set_size(summing->sum->series, PROFILE_MAX_SERIES);
	return NULL;
}

/* Until they are added, all samples count as left out. Losses belong to no service, so a condition keeps them. */
static gboolean choose_series(struct summing *summing, const struct store_series *stored, struct sifted sifted,
			      Choosing *choosing, GError **error)
{
	const SeriesWord *word = series_book_get(summing->book, stored->id);
	struct series *series = series_for(summing, word);

	if (!series)
		return error_usage(error, "that time has more events than the limit of %d; name one",
				   PROFILE_MAX_SERIES);
	if (word->is_lost && series->losses->len < PROFILE_MAX_LOSSES)
		series_add_loss(series, word->cause, stored->total.samples, stored->total.weight);
	if (word->is_throttled)
		sum_add(&series->throttled, stored->total.samples);
	if (word->is_lost || word->is_throttled)
		return TRUE;

	amount_add(&series->left_out, stored->total);
	if (sifted.may_match)
		choosing_add_series(
			choosing, stored,
			intern_add(summing->groups, &(struct group){ series, sifted.kept }, sizeof(struct group)));
	return TRUE;
}

static void note_time(struct summing *summing, const struct piece *piece, const struct store_series *stored)
{
	gboolean is_raw = piece->range.tier == TIER_RAW;

	summing->first_ms = MIN(summing->first_ms, is_raw ? stored->first_ms : piece->first_ms);
	summing->last_ms = MAX(summing->last_ms, is_raw ? stored->last_ms : piece->last_ms);
}

/* A snapshot is a series of its own, in one batch. Returns whether it is the latest so far, or is none. */
static gboolean offer_snapshot(const struct summing *summing, LatestSnapshots *latest,
			       const struct store_series *stored)
{
	const SeriesWord *word = series_book_get(summing->book, stored->id);
	gint64 middle_ms = stored->first_ms + (stored->last_ms - stored->first_ms) / 2;
	gint64 bucket_ms = summing->wish->bucket_ms, snapshot = words_snapshot(word);

	return !snapshot ||
	       latest_snapshots_offer(latest, words_label_text(word, LABEL_HOST), words_label_text(word, LABEL_RUN),
				      bucket_ms ? windows_round_down(middle_ms, bucket_ms) : 0, snapshot);
}

static gboolean choose_all_series(struct summing *summing, const struct piece *piece, Choosing *choosing,
				  GError **error)
{
	g_autoptr(GArray) listed = series_book_list(summing->book, &piece->range, error);
	g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(guint64));
	g_autoptr(GPtrArray) wanted = g_ptr_array_new(), others = g_ptr_array_new();
	g_autoptr(LatestSnapshots) latest = latest_snapshots_create();
	g_autofree struct sifted *sifted = NULL;

	for (guint i = 0; listed && i < listed->len; i++) {
		struct store_series *stored = &g_array_index(listed, struct store_series, i);
		const SeriesWord *word = series_book_get(summing->book, stored->id);

		if (!wish_takes_run(summing->wish, words_label_text(word, LABEL_RUN),
				    words_label_text(word, LABEL_STARTED_BY)))
			continue;
		if (!is_asked_for(summing->wish, word)) {
			g_ptr_array_add(others, (void *)word);
			continue;
		}
		note_time(summing, piece, stored);
		offer_snapshot(summing, latest, stored);
		g_ptr_array_add(wanted, stored);
		g_array_append_val(ids, stored->id);
	}

	sifted = listed ? sieve_sift(summing->wish, summing->query, summing->book, ids, TRUE, summing->sum, error)
			: NULL;
	for (guint i = 0; sifted && i < wanted->len; i++)
		if (offer_snapshot(summing, latest, wanted->pdata[i]) &&
		    !choose_series(summing, wanted->pdata[i], sifted[i], choosing, error))
			return FALSE;
	for (guint i = 0; i < others->len && summing->sum->series->len < PROFILE_MAX_SERIES / 2; i++)
		series_for(summing, others->pdata[i]);
	return sifted != NULL;
}

static gboolean choose_labels(struct summing *summing, Choosing *choosing, GError **error)
{
	g_autoptr(GArray) ids = summing->store->list_labels(summing->store, &choosing->asked, error);
	g_autofree struct sifted *sifted = NULL;

	if (ids && series_book_read(summing->book, ids, error))
		sifted = sieve_sift(summing->wish, summing->query, summing->book, ids, FALSE, summing->sum, error);
	for (guint i = 0; sifted && i < ids->len; i++)
		if (sifted[i].may_match)
			choosing_add_labels(choosing, g_array_index(ids, guint64, i), sifted[i].kept + 1);
	return sifted != NULL;
}

static gboolean add_piece(struct summing *summing, const struct piece *piece, GError **error)
{
	g_auto(Choosing) choosing = choosing_of(piece->range, summing->wish->bucket_ms);
	g_autoptr(GArray) sums = NULL;

	if (!choose_all_series(summing, piece, &choosing, error))
		return FALSE;
	if (!choosing.asked.series.ids->len)
		return TRUE;
	summing->has_chosen = TRUE;
	if (sieve_needs_entries_labels(summing->wish)) {
		if (!choose_labels(summing, &choosing, error))
			return FALSE;
		if (!choosing.asked.labels.ids)
			return TRUE;
	}

	choosing.asked.by_class = summing->wish->drops_frames;
	sums = summing->store->sum(summing->store, &choosing.asked, error);
	if (!sums)
		return FALSE;
	for (guint i = 0; i < sums->len; i++) {
		struct store_sum *sum = &g_array_index(sums, struct store_sum, i);

		sum->bucket_ms = MAX(sum->bucket_ms, piece->cut_ms);
	}
	if (!summing->sums)
		summing->sums = g_steal_pointer(&sums);
	else
		g_array_append_vals(summing->sums, sums->data, sums->len);
	return summing->sums->len <= STORE_MAX_SUMS || store_fail_too_many(error);
}

static guint32 join_labels(const struct summing *summing, const struct group *group, const struct store_sum *sum)
{
	g_autoptr(GArray) labels = g_array_new(FALSE, FALSE, sizeof(struct label));
	const guint32 sets[] = { group->labels, sum->labels_group - (sum->labels_group > 0) };

	for (gsize i = 0, count; i < G_N_ELEMENTS(sets); i++) {
		const struct label *own = profile_label_set(summing->sum, sets[i], &count);

		g_array_append_vals(labels, own, count);
	}
	g_array_set_size(labels, MIN(labels->len, PROFILE_MAX_LABELS - 1));
	if (summing->wish->bucket_ms || summing->wish->n_cuts_unix_ms)
		g_array_append_val(labels, ((struct label){ profile_add_string(summing->sum, LABEL_TIME),
							    LABEL_IS_NUMBER, sum->bucket_ms * (gint64)NS_PER_MS }));
	return profile_add_label_set(summing->sum, (struct label *)labels->data, labels->len);
}

/* Gives the profile's stacks, by the number that each sum has for its own afterwards. */
static guint32 *add_stacks(const struct summing *summing, GError **error)
{
	g_autoptr(GArray) handles = NULL;

	if (summing->wish->drops_frames)
		return stacks_of_classes(summing->sum);
	handles = store_list_stacks(summing->sums);
	return stacks_read(summing->store, handles, summing->sum, error);
}

static gboolean add_entries(const struct summing *summing, GError **error)
{
	const struct store_sum *sums = (const struct store_sum *)summing->sums->data;
	g_autofree guint32 *stacks = add_stacks(summing, error);
	g_autoptr(GArray) sets = g_array_new(FALSE, FALSE, sizeof(guint32));
	g_autoptr(Intern) cases = intern_create();
	const gsize case_bytes = offsetof(struct store_sum, stack);

	for (guint i = 0, id = 0; stacks && i < summing->sums->len; i++) {
		const struct store_sum *sum = &sums[i];
		const struct group *group = intern_key(summing->groups, sum->series_group, NULL);
		struct amount *left_out = &group->series->left_out;

		if (!i || memcmp(sum, sum - 1, case_bytes) != 0)
			id = intern_add(cases, sum, case_bytes);
		if (id > sets->len)
			g_array_append_val(sets, (guint32){ join_labels(summing, group, sum) });
		g_array_append_val(group->series->entries,
				   ((struct entry){ .stack = stacks[sum->stack],
						    .label_set = g_array_index(sets, guint32, id - 1),
						    .weight = sum->amount.weight,
						    .samples = sum->amount.samples }));
		left_out->weight -= MIN(left_out->weight, sum->amount.weight);
		left_out->samples -= MIN(left_out->samples, sum->amount.samples);
	}
	for (guint i = 0; i < summing->sum->series->len; i++)
		series_settle_entries(summing->sum->series->pdata[i]);
	return stacks != NULL;
}

/* A format that shows one series takes the first. */
static int compare_series(const void *a, const void *b)
{
	const struct series *first = *(struct series *const *)a, *second = *(struct series *const *)b;

	return g_str_equal(second->profiler, PROFILER_CPU) - g_str_equal(first->profiler, PROFILER_CPU)
		       ?: g_str_equal(second->unit, UNIT_NANOSECONDS) - g_str_equal(first->unit, UNIT_NANOSECONDS)
		       ?: strcmp(first->profiler, second->profiler) ?: strcmp(first->event, second->event);
}

static gboolean add_pieces(struct summing *summing, struct store_horizon horizon, GError **error)
{
	g_autoptr(GArray) pieces = plan_pieces(summing->store, summing->wish, horizon, summing->sum, error);
	gboolean is_done = pieces != NULL;

	for (guint i = 0; is_done && i < pieces->len; i++)
		is_done = add_piece(summing, &g_array_index(pieces, struct piece, i), error);
	is_done = is_done && (!summing->sums || add_entries(summing, error));
	g_clear_pointer(&summing->sums, g_array_unref);
	return is_done;
}

Profile *summing_run(Store *store, const Wish *wish, struct store_horizon horizon, GError **error)
{
	g_autoptr(SeriesBook) book = series_book_create(store);
	g_autoptr(Intern) groups = intern_create();
	g_autoptr(Query) query = query_create();
	g_autoptr(Profile) sum = profile_create();
	struct summing summing = { store, wish, query, book, sum, groups, NULL, G_MAXINT64, 0, FALSE };

	if ((*wish->where && !query_add_where(query, "where", wish->where, error)) ||
	    !add_pieces(&summing, horizon, error))
		return NULL;

	if (!summing.has_chosen)
		sieve_excuse_keys(wish, sum);
	if (wish->bucket_ms || wish->n_cuts_unix_ms)
		profile_add_label_set(sum, &(struct label){ profile_add_string(sum, LABEL_TIME), LABEL_IS_NUMBER, 0 },
				      1);
	if (summing.last_ms) {
		sum->start_unix_ns = summing.first_ms * (gint64)NS_PER_MS;
		sum->duration_ns = (summing.last_ms - summing.first_ms) * NS_PER_MS;
	}
	g_ptr_array_sort(sum->series, compare_series);
	return g_steal_pointer(&sum);
}
