// SPDX-License-Identifier: GPL-2.0
/* What there is in a profile, for the viewer to begin with: its series, and the largest values of each key. */
#include "lib/format/format.h"
#include "lib/format/json.h"
#include "lib/frame.h"
#include "lib/passing.h"
#include "lib/sum.h"
#include "lib/summary.h"

#define MAX_KEYS	 256
#define MAX_LABEL_VALUES 100
#define MAX_NAMES	 2000

/* Of one key. */
typedef struct tally {
	Intern *values;
	GArray *sums; /* by a value's id - 1 */
} Tally;

struct ranked {
	guint64 sum;
	guint32 id;
};

static Tally *tally_create(void)
{
	Tally *tally = g_new(Tally, 1);

	*tally = (Tally){ intern_create(), g_array_new(FALSE, TRUE, sizeof(struct ranked)) };
	return tally;
}

static void tally_destroy(Tally *tally)
{
	intern_destroy(tally->values);
	g_array_unref(tally->sums);
	g_free(tally);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tally, tally_destroy)

static void tally_add(Tally *tally, const char *text, guint64 value)
{
	guint32 id = intern_add(tally->values, text, strlen(text) + 1);

	if (id > tally->sums->len)
		g_array_append_vals(tally->sums, &(struct ranked){ 0, id }, 1);
	sum_add(&g_array_index(tally->sums, struct ranked, id - 1).sum, value);
}

static int compare_ranked(const void *a, const void *b, void *values)
{
	const struct ranked *left = a, *right = b;

	if (left->sum != right->sum)
		return left->sum > right->sum ? -1 : 1;
	return strcmp(intern_key(values, left->id, NULL), intern_key(values, right->id, NULL));
}

/* Nothing can be added afterwards. */
static json_t *tally_finish(Tally *tally, guint limit)
{
	json_t *values = json_array();
	guint64 total = 0;

	g_array_sort_with_data(tally->sums, compare_ranked, tally->values);
	for (guint i = 0; i < tally->sums->len; i++) {
		const struct ranked *ranked = &g_array_index(tally->sums, struct ranked, i);

		sum_add(&total, ranked->sum);
		if (i < limit)
			json_array_append_new(values, json_pack("[s I]", intern_key(tally->values, ranked->id, NULL),
								(json_int_t)ranked->sum));
	}
	return json_pack("{si sI so}", "distinct", (int)tally->sums->len, "total", (json_int_t)total, "values", values);
}

static guint64 value_of(const struct report *report, const struct entry *entry)
{
	return view_value(&report->view, (struct amount){ entry->weight, entry->samples });
}

static void tally_label(GTree *tallies, const Profile *profile, const struct label *label, guint64 value)
{
	const char *key = profile_string(profile, label->key);
	Tally *tally = g_tree_lookup(tallies, key);
	char number[sizeof("-9223372036854775808")];

	if (!tally && g_tree_nnodes(tallies) >= MAX_KEYS)
		return;
	if (!tally)
		g_tree_insert(tallies, (void *)key, tally = tally_create());

	g_snprintf(number, sizeof(number), "%" G_GINT64_FORMAT, label->number);
	tally_add(tally, label->text == LABEL_IS_NUMBER ? number : profile_string(profile, label->text), value);
}

static void tally_set(GTree *tallies, const Profile *profile, guint32 set, guint64 value)
{
	gsize count, shared_count;
	const struct label *labels = profile_label_set(profile, set, &count);
	const struct label *shared = profile_label_set(profile, profile->labels, &shared_count);

	for (gsize i = 0; i < count; i++)
		tally_label(tallies, profile, &labels[i], value);
	for (gsize i = 0; i < shared_count; i++)
		if (profile_find_label(profile, set, shared[i].key) == &shared[i] && set != profile->labels)
			tally_label(tallies, profile, &shared[i], value);
}

/* Keys are untrusted, so they are not the names of members. */
static gboolean list_key(void *key, void *tally, void *list)
{
	json_t *object = tally_finish(tally, MAX_LABEL_VALUES);

	json_object_set_new(object, "key", json_string(key));
	return json_array_append_new(list, object);
}

static int compare_keys(const void *a, const void *b, void *data G_GNUC_UNUSED)
{
	return strcmp(a, b);
}

static json_t *survey_labels(const Profile *profile, const guint64 *by_set)
{
	g_autoptr(GTree) tallies = g_tree_new_full(compare_keys, NULL, NULL, (GDestroyNotify)tally_destroy);
	json_t *list = json_array();

	for (guint32 set = 0; set <= intern_count(profile->label_sets); set++)
		if (by_set[set])
			tally_set(tallies, profile, set, by_set[set]);
	g_tree_foreach(tallies, list_key, list);
	return list;
}

/* A pid alone says little, and is another process on each host. The values are lines: pid, host and executable. */
static json_t *survey_processes(const Profile *profile, const guint64 *by_set)
{
	g_autoptr(Tally) tally = tally_create();

	for (guint32 set = 0; set <= intern_count(profile->label_sets); set++) {
		g_autofree char *text = NULL;

		if (!by_set[set] || !profile_find_label(profile, set, profile_find_string(profile, LABEL_PID)))
			continue;
		text = g_strdup_printf("%" G_GINT64_FORMAT "\n%s\n%s", profile_label_number(profile, set, LABEL_PID),
				       profile_label_text(profile, set, LABEL_HOST),
				       profile_label_text(profile, set, LABEL_EXECUTABLE));
		tally_add(tally, text, by_set[set]);
	}
	return tally_finish(tally, MAX_LABEL_VALUES);
}

/* Binaries and functions by the innermost frame, and the names in all frames by what passes through them. */
static void survey_frames(const struct report *report, json_t *object)
{
	const Profile *profile = report->frames_profile ?: report->profile;
	const struct series *series = report->frames_series ?: report->series->pdata[0];
	g_autofree guint64 *passing = passing_by_location(profile, series, &report->view);
	g_autofree guint64 *leaves = g_new0(guint64, intern_count(profile->locations) + 1);
	g_autoptr(Tally) binaries = tally_create(), functions = tally_create();
	g_autoptr(Tally) names = tally_create(), files = tally_create();

	for (guint i = 0; i < series->entries->len; i++) {
		const struct entry *entry = &g_array_index(series->entries, struct entry, i);

		sum_add(&leaves[profile_stack(profile, entry->stack)->location], value_of(report, entry));
	}
	for (guint32 id = 1; id <= intern_count(profile->locations); id++) {
		const struct location *location = profile_location(profile, id);
		guint32 line = location->line;

		if (leaves[id])
			tally_add(binaries, frame_binary_name(profile, location), leaves[id]);
		while (passing[id]) {
			g_autofree char *name = frame_name(profile, location, line, &report->view);

			if (leaves[id] && line == location->line)
				tally_add(functions, name, leaves[id]);
			tally_add(names, name, passing[id]);
			tally_add(files, frame_file_name(profile, location, line), passing[id]);
			line = profile_line(profile, line)->caller;
			if (!line)
				break;
		}
	}
	json_object_set_new(object, "leaf_binaries", tally_finish(binaries, MAX_LABEL_VALUES));
	json_object_set_new(object, "leaf_functions", tally_finish(functions, MAX_LABEL_VALUES));
	json_object_set_new(object, "functions", tally_finish(names, MAX_NAMES));
	json_object_set_new(object, "files", tally_finish(files, MAX_NAMES));
}

gboolean format_survey(const struct report *report, FILE *out, GError **error G_GNUC_UNUSED)
{
	const struct series *chosen = report->series->pdata[0];
	json_auto_t *object = json_of_summary(report->profile, chosen);
	g_autofree guint64 *by_set = g_new0(guint64, intern_count(report->profile->label_sets) + 1);
	json_t *all = json_array();

	for (guint i = 0; i < chosen->entries->len; i++) {
		const struct entry *entry = &g_array_index(chosen->entries, struct entry, i);

		sum_add(&by_set[entry->label_set], value_of(report, entry));
	}
	for (guint i = 0; i < report->profile->series->len; i++) {
		const struct series *series = report->profile->series->pdata[i];

		json_array_append_new(all,
				      json_pack("{ss ss ss sb}", "profiler", series->profiler, "event", series->event,
						"unit", series->unit, "has_times", series_has_times(series)));
	}
	json_object_set_new(object, "series", all);
	json_object_set_new(object, "labels", survey_labels(report->profile, by_set));
	json_object_set_new(object, "processes", survey_processes(report->profile, by_set));
	survey_frames(report, object);
	json_dumpf(object, out, JSON_ENSURE_ASCII | JSON_COMPACT);
	return TRUE;
}
