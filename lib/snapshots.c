// SPDX-License-Identifier: GPL-2.0
#include "lib/snapshots.h"

#include "lib/query/match.h"

struct latest_snapshots {
	Intern *origins;
	GArray *numbers; /* of gint64, by origin id - 1 */
	GString *scratch;
};

gboolean snapshots_are_event(const char *event)
{
	return !g_ascii_strcasecmp(event, EVENT_INUSE_BYTES) || !g_ascii_strcasecmp(event, EVENT_INUSE_OBJECTS);
}

LatestSnapshots *latest_snapshots_create(void)
{
	LatestSnapshots *latest = g_new(LatestSnapshots, 1);

	*latest = (LatestSnapshots){ intern_create(), g_array_new(FALSE, FALSE, sizeof(gint64)), g_string_new(NULL) };
	return latest;
}

void latest_snapshots_destroy(LatestSnapshots *latest)
{
	intern_destroy(latest->origins);
	g_array_unref(latest->numbers);
	g_string_free(latest->scratch, TRUE);
	g_free(latest);
}

gboolean latest_snapshots_offer(LatestSnapshots *latest, const char *host, const char *run, gint64 time,
				gint64 snapshot)
{
	gint64 *number;
	guint32 id;

	g_string_assign(latest->scratch, host);
	g_string_append(g_string_append_c(latest->scratch, '\0'), run);
	g_string_append_len(latest->scratch, (const char *)&time, sizeof(time));
	id = intern_add(latest->origins, latest->scratch->str, latest->scratch->len);
	if (id > latest->numbers->len)
		g_array_append_val(latest->numbers, snapshot);

	number = &g_array_index(latest->numbers, gint64, id - 1);
	*number = MAX(*number, snapshot);
	return *number == snapshot;
}

/* What is of no snapshot counts as the latest. */
static gboolean offer(LatestSnapshots *latest, const Profile *profile, guint32 label_set)
{
	gint64 snapshot = profile_label_number(profile, label_set, LABEL_SNAPSHOT);

	return !snapshot || latest_snapshots_offer(latest, profile_label_text(profile, label_set, LABEL_HOST),
						   profile_label_text(profile, label_set, LABEL_RUN),
						   profile_label_number(profile, label_set, LABEL_TIME), snapshot);
}

static void keep_latest(const Profile *profile, struct series *series)
{
	g_autoptr(LatestSnapshots) latest = latest_snapshots_create();
	g_autoptr(GHashTable) label_sets = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) entries = series_take_entries(series);
	GHashTableIter iterator;
	void *label_set;

	for (guint i = 0; i < entries->len; i++) {
		guint32 id = g_array_index(entries, struct entry, i).label_set;

		if (g_hash_table_add(label_sets, GUINT_TO_POINTER(id)))
			offer(latest, profile, id);
	}
	for (g_hash_table_iter_init(&iterator, label_sets); g_hash_table_iter_next(&iterator, &label_set, NULL);)
		if (!offer(latest, profile, GPOINTER_TO_UINT(label_set)))
			g_hash_table_iter_remove(&iterator);

	for (guint i = 0; i < entries->len; i++)
		if (g_hash_table_contains(label_sets,
					  GUINT_TO_POINTER(g_array_index(entries, struct entry, i).label_set)))
			series_add_entry(series, g_array_index(entries, struct entry, i));
}

/* Not by its event, since a jemalloc dump's allocations count from its process's start, and are a snapshot too. */
static gboolean may_have_snapshots(const struct series *series)
{
	return g_str_equal(series->profiler, PROFILER_HEAP);
}

void snapshots_keep_latest(Profile *profile)
{
	for (guint i = 0; i < profile->series->len; i++)
		if (may_have_snapshots(profile->series->pdata[i]))
			keep_latest(profile, profile->series->pdata[i]);
}

static gsize count_entries(const Profile *profile)
{
	gsize count = 0;

	for (guint i = 0; i < profile->series->len; i++) {
		const struct series *series = profile->series->pdata[i];

		count += may_have_snapshots(series) ? series->entries->len : 0;
	}
	return count;
}

void snapshots_thin_out(Profile *profile, gsize *kept)
{
	if (count_entries(profile) <= 2 * *kept)
		return;
	snapshots_keep_latest(profile);
	*kept = count_entries(profile);
}
