// SPDX-License-Identifier: GPL-2.0
#include "lib/profile.h"

#include <string.h>
#include <sys/random.h>

#include "lib/sum.h"

#define ENTRIES_AHEAD 16

static void loss_deinit(void *loss)
{
	g_free(((struct loss *)loss)->cause);
}

static void series_destroy(void *data)
{
	struct series *series = data;

	g_free(series->profiler);
	g_free(series->event);
	g_free(series->unit);
	g_free(series->source);
	g_array_unref(series->entries);
	g_array_unref(series->losses);
	intern_destroy(series->entry_index);
	g_free(series);
}

Profile *profile_create(void)
{
	Profile *profile = g_new0(Profile, 1);

	if (getentropy(profile->id, sizeof(profile->id)))
		g_error("the kernel gives no random bytes for a batch's id");

	profile->series = g_ptr_array_new_with_free_func(series_destroy);
	profile->notices = g_ptr_array_new_with_free_func(g_free);
	profile->strings = intern_create();
	profile->binaries = intern_create();
	profile->functions = intern_create();
	profile->lines = intern_create();
	profile->locations = intern_create();
	profile->stacks = intern_create();
	profile->label_sets = intern_create();
	return profile;
}

void profile_destroy(Profile *profile)
{
	if (!profile)
		return;
	g_free(profile->filter);
	g_ptr_array_unref(profile->series);
	g_ptr_array_unref(profile->notices);
	intern_destroy(profile->strings);
	intern_destroy(profile->binaries);
	intern_destroy(profile->functions);
	intern_destroy(profile->lines);
	intern_destroy(profile->locations);
	intern_destroy(profile->stacks);
	intern_destroy(profile->label_sets);
	g_free(profile);
}

static char *valid_copy(const char *text)
{
	return g_utf8_make_valid(text ? text : "", -1);
}

guint32 profile_find_string(const Profile *profile, const char *text)
{
	return intern_find(profile->strings, text, strlen(text) + 1);
}

guint32 profile_add_string(Profile *profile, const char *text)
{
	g_autofree char *valid = NULL;
	guint32 id;

	if (!text || !*text)
		return 0;
	id = profile_find_string(profile, text);
	if (id)
		return id;

	valid = valid_copy(text);
	return intern_add(profile->strings, valid, strlen(valid) + 1);
}

guint32 profile_add_binary(Profile *profile, struct binary binary)
{
	return intern_add(profile->binaries, &binary, sizeof(binary));
}

guint32 profile_add_function(Profile *profile, struct function function)
{
	return intern_add(profile->functions, &function, sizeof(function));
}

guint32 profile_add_line(Profile *profile, struct line line)
{
	return intern_add(profile->lines, &line, sizeof(line));
}

guint32 profile_add_location(Profile *profile, struct location location)
{
	location.unused = 0;
	return intern_add(profile->locations, &location, sizeof(location));
}

guint32 profile_add_stack(Profile *profile, guint32 caller, guint32 location)
{
	struct stack stack = { caller, location };

	return intern_add(profile->stacks, &stack, sizeof(stack));
}

guint32 profile_add_label_set(Profile *profile, const struct label *labels, gsize count)
{
	g_autofree struct label *sorted = g_new(struct label, count);
	gsize kept = 0;

	for (gsize i = 0; i < count; i++) {
		struct label label = labels[i];
		gsize at = kept;

		if (label.text != LABEL_IS_NUMBER)
			label.number = 0;

		while (at && sorted[at - 1].key >= label.key)
			at--;
		if (at == kept || sorted[at].key != label.key)
			memmove(&sorted[at + 1], &sorted[at], (kept++ - at) * sizeof(label));
		sorted[at] = label;
	}
	return kept ? intern_add(profile->label_sets, sorted, kept * sizeof(*sorted)) : 0;
}

guint32 profile_change_label(Profile *profile, guint32 label_set, guint32 key, const struct label *label)
{
	gsize count, kept = 0;
	const struct label *old = profile_label_set(profile, label_set, &count);
	g_autofree struct label *labels = g_new(struct label, count + 1);

	for (gsize i = 0; i < count; i++)
		if (old[i].key != key)
			labels[kept++] = old[i];
	if (label)
		labels[kept++] = *label;
	return profile_add_label_set(profile, labels, kept);
}

guint32 profile_add_named_line(Profile *profile, const char *name)
{
	struct function function = { .name = profile_add_string(profile, name) };

	return profile_add_line(profile, (struct line){ .function = profile_add_function(profile, function) });
}

static void renumber_stacks(Profile *profile, const guint32 *locations)
{
	g_autoptr(Intern) old = g_steal_pointer(&profile->stacks);
	g_autofree guint32 *stacks = g_new0(guint32, intern_count(old) + 1);

	profile->stacks = intern_create();
	for (guint32 id = 1; id <= intern_count(old); id++) {
		const struct stack *stack = intern_key(old, id, NULL);

		stacks[id] = profile_add_stack(profile, stacks[stack->caller], locations[stack->location]);
	}

	for (guint i = 0; i < profile->series->len; i++) {
		g_autoptr(GArray) entries = series_take_entries(profile->series->pdata[i]);

		for (guint j = 0; j < entries->len; j++) {
			struct entry *entry = &g_array_index(entries, struct entry, j);

			entry->stack = stacks[entry->stack];
			series_add_entry(profile->series->pdata[i], *entry);
		}
	}
}

void profile_set_lines(Profile *profile, const guint32 *lines)
{
	g_autoptr(Intern) old = g_steal_pointer(&profile->locations);
	g_autofree guint32 *locations = g_new0(guint32, intern_count(old) + 1);

	profile->locations = intern_create();
	for (guint32 id = 1; id <= intern_count(old); id++) {
		struct location location = *(const struct location *)intern_key(old, id, NULL);

		location.line = lines[id];
		locations[id] = profile_add_location(profile, location);
	}
	if (intern_count(profile->locations) < intern_count(old))
		renumber_stacks(profile, locations);
}

static const void *entry_or_zeros(const Intern *table, guint32 id)
{
	static const struct location zeros; /* the largest kind of entry */

	return id ? intern_key(table, id, NULL) : &zeros;
}

const char *profile_string(const Profile *profile, guint32 id)
{
	return entry_or_zeros(profile->strings, id);
}

const struct binary *profile_binary(const Profile *profile, guint32 id)
{
	return entry_or_zeros(profile->binaries, id);
}

const struct function *profile_function(const Profile *profile, guint32 id)
{
	return entry_or_zeros(profile->functions, id);
}

const struct line *profile_line(const Profile *profile, guint32 id)
{
	return entry_or_zeros(profile->lines, id);
}

const struct location *profile_location(const Profile *profile, guint32 id)
{
	return entry_or_zeros(profile->locations, id);
}

const struct stack *profile_stack(const Profile *profile, guint32 id)
{
	return entry_or_zeros(profile->stacks, id);
}

const struct label *profile_label_set(const Profile *profile, guint32 id, gsize *count)
{
	gsize size = 0;
	const struct label *labels = id ? intern_key(profile->label_sets, id, &size) : entry_or_zeros(NULL, 0);

	*count = size / sizeof(*labels);
	return labels;
}

static const struct label *find_in_set(const Profile *profile, guint32 label_set, guint32 key)
{
	gsize count;
	const struct label *labels = profile_label_set(profile, label_set, &count);

	for (gsize i = 0; i < count; i++)
		if (labels[i].key == key)
			return &labels[i];
	return NULL;
}

const struct label *profile_find_label(const Profile *profile, guint32 label_set, guint32 key)
{
	const struct label *label = find_in_set(profile, label_set, key);

	return label ? label : find_in_set(profile, profile->labels, key);
}

gint64 profile_label_number(const Profile *profile, guint32 label_set, const char *key)
{
	guint32 key_id = profile_find_string(profile, key);
	const struct label *label = key_id ? profile_find_label(profile, label_set, key_id) : NULL;

	return label && label->text == LABEL_IS_NUMBER ? label->number : 0;
}

const char *profile_label_text(const Profile *profile, guint32 label_set, const char *key)
{
	guint32 key_id = profile_find_string(profile, key);
	const struct label *label = key_id ? profile_find_label(profile, label_set, key_id) : NULL;

	return profile_string(profile, label && label->text != LABEL_IS_NUMBER ? label->text : 0);
}

struct series *profile_add_series(Profile *profile, const char *profiler, const char *event, const char *unit,
				  const char *source)
{
	struct series *series = g_new0(struct series, 1);

	series->profiler = valid_copy(profiler);
	series->event = valid_copy(event);
	series->unit = valid_copy(unit);
	series->source = valid_copy(source);
	series->entries = g_array_new(FALSE, TRUE, sizeof(struct entry));
	series->losses = g_array_new(FALSE, TRUE, sizeof(struct loss));
	g_array_set_clear_func(series->losses, loss_deinit);
	series->entry_index = intern_create();

	for (guint i = 0; i < profile->series->len; i++) {
		struct series *known = profile->series->pdata[i];

		if (g_str_equal(known->profiler, series->profiler) && g_str_equal(known->event, series->event) &&
		    g_str_equal(known->unit, series->unit) && g_str_equal(known->source, series->source)) {
			series_destroy(series);
			return known;
		}
	}
	g_ptr_array_add(profile->series, series);
	return series;
}

void profile_add_notice(Profile *profile, const char *text)
{
	g_autofree char *valid = NULL;

	if (profile->notices->len > PROFILE_MAX_NOTICES)
		return;
	valid = valid_copy(text);
	if (!*valid || g_ptr_array_find_with_equal_func(profile->notices, valid, g_str_equal, NULL))
		return;

	if (profile->notices->len == PROFILE_MAX_NOTICES)
		g_ptr_array_add(profile->notices, g_strdup("further notices are left out"));
	else
		g_ptr_array_add(profile->notices, g_steal_pointer(&valid));
}

struct entry_key {
	guint64 numbers[3];
	gsize size;
};

static struct entry_key key_of(const struct entry *entry)
{
	return (struct entry_key){ { (guint64)entry->stack << 32 | entry->label_set, entry->time_unix_ns,
				     entry->duration_ns },
				   sizeof(guint64) * (entry->time_unix_ns ? 3 : 1) };
}

static void add_amounts(struct entry *sum, const struct entry *entry)
{
	sum_add(&sum->weight, entry->weight);
	sum_add(&sum->samples, entry->samples);
}

void series_add_entry(struct series *series, struct entry entry)
{
	struct entry_key key = key_of(&entry);
	guint32 id = intern_add(series->entry_index, key.numbers, key.size);

	if (id > series->entries->len) {
		struct entry empty = entry;

		empty.weight = empty.samples = 0;
		g_array_append_val(series->entries, empty);
	}
	add_amounts(&g_array_index(series->entries, struct entry, id - 1), &entry);
}

void series_settle_entries(struct series *series)
{
	struct entry *entries = (struct entry *)series->entries->data;
	guint32 settled = intern_count(series->entry_index), count = series->entries->len;

	intern_reserve(series->entry_index, count);
	for (guint32 i = settled; i < count; i++) {
		struct entry entry = entries[i];
		struct entry_key key = key_of(&entry), ahead = key_of(&entries[MIN(i + ENTRIES_AHEAD, count - 1)]);
		guint32 id = intern_add(series->entry_index, key.numbers, key.size);

		intern_expect(series->entry_index, ahead.numbers, ahead.size);
		if (id > settled) {
			entries[settled] = entry;
			entries[settled].weight = entries[settled].samples = 0;
			settled++;
		}
		add_amounts(&entries[id - 1], &entry);
	}
	g_array_set_size(series->entries, settled);
}

gboolean series_has_times(const struct series *series)
{
	for (guint i = 0; i < series->entries->len; i++)
		if (g_array_index(series->entries, struct entry, i).time_unix_ns)
			return TRUE;
	return FALSE;
}

void series_leave_out(struct series *series, struct entry entry)
{
	sum_add(&series->left_out.weight, entry.weight);
	sum_add(&series->left_out.samples, entry.samples);
}

static struct loss *loss_of_cause(struct series *series, const char *cause)
{
	struct loss loss = { .cause = valid_copy(cause) };

	for (guint i = 0; i < series->losses->len; i++) {
		struct loss *known = &g_array_index(series->losses, struct loss, i);

		if (g_str_equal(known->cause, loss.cause)) {
			loss_deinit(&loss);
			return known;
		}
	}
	g_array_append_val(series->losses, loss);
	return &g_array_index(series->losses, struct loss, series->losses->len - 1);
}

void series_add_loss(struct series *series, const char *cause, guint64 samples, guint64 weight)
{
	struct loss *sum;

	if (!samples && !weight)
		return;
	sum = loss_of_cause(series, cause);
	sum_add(&sum->samples, samples);
	sum_add(&sum->weight, weight);
}

GArray *series_take_entries(struct series *series)
{
	GArray *entries = series->entries;

	intern_destroy(series->entry_index);
	series->entry_index = intern_create();
	series->entries = g_array_new(FALSE, TRUE, sizeof(struct entry));
	return entries;
}
