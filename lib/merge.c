// SPDX-License-Identifier: GPL-2.0
#include "lib/merge.h"

#include "lib/coverage.h"
#include "lib/error.h"
#include "lib/snapshots.h"
#include "lib/sum.h"

#define SOURCE_SEPARATOR "+"
#define MAX_SOURCES	 8

/* Each array gives an id in one profile for an id in the other. Tables refer only to earlier tables and entries. */
struct translation {
	guint32 *strings, *binaries, *functions, *lines, *locations, *stacks, *label_sets;
};

struct merger {
	Profile *sum;
	Intern *ids;
	Coverage *coverage;
	guint64 repeats;
	gboolean expects_repeats;
	gsize snapshot_entries;
	GPtrArray *warnings;
	merger_hook hook;
	void *hook_data;
};

static guint32 *map_for(const Intern *table)
{
	return g_new0(guint32, intern_count(table) + 1);
}

static void copy_code(Profile *into, const Profile *from, const struct translation *ids)
{
	for (guint32 id = 1; id <= intern_count(from->strings); id++)
		ids->strings[id] = profile_add_string(into, profile_string(from, id));

	for (guint32 id = 1; id <= intern_count(from->binaries); id++) {
		struct binary binary = *profile_binary(from, id);

		binary.path = ids->strings[binary.path];
		binary.build_id = ids->strings[binary.build_id];
		binary.file_id = ids->strings[binary.file_id];
		ids->binaries[id] = profile_add_binary(into, binary);
	}
	for (guint32 id = 1; id <= intern_count(from->functions); id++) {
		struct function function = *profile_function(from, id);

		function.name = ids->strings[function.name];
		function.linkage_name = ids->strings[function.linkage_name];
		function.file = ids->strings[function.file];
		ids->functions[id] = profile_add_function(into, function);
	}
	for (guint32 id = 1; id <= intern_count(from->lines); id++) {
		struct line line = *profile_line(from, id);

		line.function = ids->functions[line.function];
		line.caller = ids->lines[line.caller];
		ids->lines[id] = profile_add_line(into, line);
	}
	for (guint32 id = 1; id <= intern_count(from->locations); id++) {
		struct location location = *profile_location(from, id);

		location.binary = ids->binaries[location.binary];
		location.line = ids->lines[location.line];
		ids->locations[id] = profile_add_location(into, location);
	}
	for (guint32 id = 1; id <= intern_count(from->stacks); id++) {
		const struct stack *stack = profile_stack(from, id);

		ids->stacks[id] = profile_add_stack(into, ids->stacks[stack->caller], ids->locations[stack->location]);
	}
}

static void copy_label_sets(Profile *into, const Profile *from, const struct translation *ids)
{
	for (guint32 id = 1; id <= intern_count(from->label_sets); id++) {
		gsize count;
		const struct label *original = profile_label_set(from, id, &count);
		g_autofree struct label *labels = g_memdup2(original, count * sizeof(*labels));

		for (gsize i = 0; i < count; i++) {
			labels[i].key = ids->strings[labels[i].key];
			if (labels[i].text != LABEL_IS_NUMBER)
				labels[i].text = ids->strings[labels[i].text];
		}
		ids->label_sets[id] = profile_add_label_set(into, labels, count);
	}
}

/* Replaces each of @sets, from 0 to @last, with its union with @common. */
static void extend_label_sets(Profile *profile, guint32 *sets, guint32 last, guint32 common)
{
	g_autoptr(GArray) labels = g_array_new(FALSE, FALSE, sizeof(struct label));
	gsize common_count, count;
	const struct label *common_labels = profile_label_set(profile, common, &common_count);

	g_array_append_vals(labels, common_labels, common_count);
	for (guint32 id = 0; id <= last; id++) {
		const struct label *own = profile_label_set(profile, sets[id], &count);

		g_array_set_size(labels, common_count);
		g_array_append_vals(labels, own, count);
		sets[id] = profile_add_label_set(profile, (struct label *)labels->data, labels->len);
	}
}

static void move_labels_to_samples(Profile *profile)
{
	guint32 last = intern_count(profile->label_sets);
	g_autofree guint32 *sets = map_for(profile->label_sets);

	for (guint32 id = 0; id <= last; id++)
		sets[id] = id;
	extend_label_sets(profile, sets, last, profile->labels);
	profile->labels = 0;

	for (guint i = 0; i < profile->series->len; i++) {
		struct series *series = profile->series->pdata[i];
		g_autoptr(GArray) entries = series_take_entries(series);

		for (guint j = 0; j < entries->len; j++) {
			struct entry entry = g_array_index(entries, struct entry, j);

			entry.label_set = sets[entry.label_set];
			series_add_entry(series, entry);
		}
	}
}

static void merge_own_labels(Profile *into, const Profile *from, const struct translation *ids)
{
	guint32 labels = ids->label_sets[from->labels];

	if (!into->series->len)
		into->labels = labels;
	if (into->labels == labels || !from->series->len)
		return;

	if (into->labels)
		move_labels_to_samples(into);
	extend_label_sets(into, ids->label_sets, intern_count(from->label_sets), labels);
}

static void add_source(struct series *series, const char *source)
{
	char *known = series->source;
	g_auto(GStrv) sources = g_str_equal(known, source) ? NULL : g_strsplit(known, SOURCE_SEPARATOR, -1);

	if (!sources || g_strv_contains((const char *const *)sources, source) || g_strv_length(sources) >= MAX_SOURCES)
		return;
	series->source = g_strjoin(SOURCE_SEPARATOR, known, source, NULL);
	g_free(known);
}

/* Files of other formats name no profiler. */
static gboolean measure_the_same(const struct series *a, const struct series *b)
{
	return g_str_equal(a->event, b->event) && g_str_equal(a->unit, b->unit) &&
	       (g_str_equal(a->profiler, b->profiler) || !*a->profiler || !*b->profiler);
}

struct series *profile_series_like(Profile *into, const struct series *from)
{
	struct series *series;

	for (guint i = 0; i < into->series->len; i++) {
		series = into->series->pdata[i];
		if (!measure_the_same(series, from))
			continue;

		add_source(series, from->source);
		if (series->period != from->period || series->frequency_hz != from->frequency_hz)
			series->period = series->frequency_hz = 0;
		return series;
	}

	series = profile_add_series(into, from->profiler, from->event, from->unit, from->source);
	series->period = from->period;
	series->frequency_hz = from->frequency_hz;
	return series;
}

static void merge_series(Profile *into, const struct series *from, const struct translation *ids)
{
	struct series *series = profile_series_like(into, from);

	sum_add(&series->throttled, from->throttled);
	amount_add(&series->left_out, from->left_out);
	for (guint i = 0; i < from->entries->len; i++) {
		struct entry entry = g_array_index(from->entries, struct entry, i);

		entry.stack = ids->stacks[entry.stack];
		entry.label_set = ids->label_sets[entry.label_set];
		series_add_entry(series, entry);
	}
	for (guint i = 0; i < from->losses->len; i++) {
		const struct loss *loss = &g_array_index(from->losses, struct loss, i);

		series_add_loss(series, loss->cause, loss->samples, loss->weight);
	}
}

static void merge_with_all_snapshots(Profile *into, const Profile *from)
{
	g_autofree guint32 *strings = map_for(from->strings);
	g_autofree guint32 *binaries = map_for(from->binaries);
	g_autofree guint32 *functions = map_for(from->functions);
	g_autofree guint32 *lines = map_for(from->lines);
	g_autofree guint32 *locations = map_for(from->locations);
	g_autofree guint32 *stacks = map_for(from->stacks);
	g_autofree guint32 *label_sets = map_for(from->label_sets);
	const struct translation ids = { strings, binaries, functions, lines, locations, stacks, label_sets };

	copy_code(into, from, &ids);
	copy_label_sets(into, from, &ids);
	merge_own_labels(into, from, &ids);
	for (guint i = 0; i < from->series->len; i++)
		merge_series(into, from->series->pdata[i], &ids);

	for (guint i = 0; i < from->notices->len; i++)
		profile_add_notice(into, from->notices->pdata[i]);
	sum_add(&into->duration_ns, from->duration_ns);
	if (from->start_unix_ns && (!into->start_unix_ns || from->start_unix_ns < into->start_unix_ns))
		into->start_unix_ns = from->start_unix_ns;
}

void profile_merge(Profile *into, const Profile *from)
{
	merge_with_all_snapshots(into, from);
	snapshots_keep_latest(into);
}

void profile_merge_folded(Profile *profile, struct series *into, struct series *folded, enum measure measure)
{
	for (guint i = 0; i < folded->entries->len; i++) {
		struct entry entry = g_array_index(folded->entries, struct entry, i);

		if (measure == MEASURE_WEIGHT)
			entry.samples = 0;
		else
			entry.weight = 0;
		series_add_entry(into, entry);
	}
	series_leave_out(into, measure == MEASURE_WEIGHT ? (struct entry){ .weight = folded->left_out.weight }
							 : (struct entry){ .samples = folded->left_out.samples });
	add_source(into, folded->source);
	g_ptr_array_remove(profile->series, folded);
}

Merger *merger_create(void)
{
	Merger *merger = g_new0(Merger, 1);

	merger->ids = intern_create();
	merger->coverage = coverage_create();
	merger->warnings = g_ptr_array_new_with_free_func(g_free);
	return merger;
}

void merger_destroy(Merger *merger)
{
	profile_destroy(merger->sum);
	intern_destroy(merger->ids);
	coverage_destroy(merger->coverage);
	g_ptr_array_unref(merger->warnings);
	g_free(merger);
}

void merger_set_hook(Merger *merger, merger_hook hook, void *data)
{
	merger->hook = hook;
	merger->hook_data = data;
}

void merger_expect_repeats(Merger *merger)
{
	merger->expects_repeats = TRUE;
}

static gboolean check_limits(const Profile *sum, GError **error)
{
	if (!sum)
		return TRUE;
	if (sum->series->len > PROFILE_MAX_SERIES)
		return error_failed(error, "the input has more events than the limit of %d", PROFILE_MAX_SERIES);
	for (guint i = 0; i < sum->series->len; i++)
		if (((struct series *)sum->series->pdata[i])->losses->len > PROFILE_MAX_LOSSES)
			return error_failed(error, "the input has more causes of loss than the limit of %d",
					    PROFILE_MAX_LOSSES);
	return TRUE;
}

gboolean merger_add(Merger *merger, Profile *profile, GError **error)
{
	g_autoptr(Profile) owned = profile;
	guint32 known = intern_count(merger->ids);

	if (intern_add(merger->ids, owned->id, sizeof(owned->id)) <= known) {
		merger->repeats++;
		return check_limits(merger->sum, error);
	}

	if (merger->hook && !merger->hook(owned, merger->hook_data))
		return check_limits(merger->sum, error);
	coverage_add(merger->coverage, owned);
	if (!merger->sum)
		merger->sum = g_steal_pointer(&owned);
	else if (check_limits(merger->sum, NULL))
		merge_with_all_snapshots(merger->sum, owned);
	snapshots_thin_out(merger->sum, &merger->snapshot_entries);
	return check_limits(merger->sum, error);
}

void merger_warn(Merger *merger, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_ptr_array_add(merger->warnings, g_strdup_vprintf(format, arguments));
	va_end(arguments);
}

Profile *merger_finish(Merger *merger, GError **error)
{
	if (!check_limits(merger->sum, error))
		return NULL;

	merger->sum = merger->sum ?: profile_create();
	snapshots_keep_latest(merger->sum);
	merger->sum->duration_ns = coverage_duration_ns(merger->coverage);
	if (merger->repeats && !merger->expects_repeats)
		merger_warn(merger,
			    "a batch that appears more than once is counted once (repeats left out: %" G_GUINT64_FORMAT
			    ")",
			    merger->repeats);
	for (guint i = 0; i < merger->warnings->len; i++)
		profile_add_notice(merger->sum, merger->warnings->pdata[i]);
	return g_steal_pointer(&merger->sum);
}
