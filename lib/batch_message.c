// SPDX-License-Identifier: GPL-2.0
#include "lib/batch_message.h"

#include "lib/batch.h"
#include "lib/error.h"
#include "lib/sum.h"

G_STATIC_ASSERT((int)FRAME_KERNEL == KSTROBE__V1__FRAME_KIND__FRAME_KIND_KERNEL);
G_STATIC_ASSERT((int)FRAME_MARKER == KSTROBE__V1__FRAME_KIND__FRAME_KIND_MARKER);

struct checker {
	BatchMessage *batch;
	MessagePool *pool;
	GError **error;
};

static gboolean require(const struct checker *checker, gboolean condition, const char *fault)
{
	return condition || error_failed(checker->error, "%s", fault);
}

static gboolean check_ids(const struct checker *checker, const guint32 *ids, gsize count, const char *name,
			  gsize defined)
{
	for (gsize i = 0; i < count; i++)
		if (ids[i] > defined)
			return error_failed(checker->error, "it refers to %s %u, where only %zu are defined", name,
					    ids[i], defined);
	return TRUE;
}

static gboolean check_strings(const struct checker *checker, const guint32 *ids, gsize count)
{
	return check_ids(checker, ids, count, "string", checker->batch->n_strings);
}

static gboolean check_lengths(const struct checker *checker, const gsize *lengths, gsize columns)
{
	for (gsize i = 1; i < columns; i++)
		if (lengths[i] != lengths[0])
			return error_failed(checker->error, "the columns of a table differ in length");
	return TRUE;
}

#define CHECK_LENGTHS(checker, ...) \
	check_lengths(checker, (gsize[]){ __VA_ARGS__ }, G_N_ELEMENTS(((gsize[]){ __VA_ARGS__ })))

static void mend_text(const struct checker *checker, char **text)
{
	if (!g_str_is_ascii(*text))
		*text = message_pool_text(checker->pool, *text);
}

static void mend_amounts(guint64 *amounts, gsize count)
{
	for (gsize i = 0; i < count; i++)
		amounts[i] = MIN(amounts[i], SUM_MAX);
}

static gboolean check_binaries(const struct checker *checker)
{
	for (gsize i = 0; i < checker->batch->n_binaries; i++) {
		const Kstrobe__V1__Binary *binary = checker->batch->binaries[i];

		if (!check_strings(checker, (guint32[]){ binary->path, binary->build_id, binary->file_id }, 3))
			return FALSE;
	}
	return TRUE;
}

static gboolean check_functions(const struct checker *checker, const Kstrobe__V1__Functions *table)
{
	return CHECK_LENGTHS(checker, table->n_name, table->n_linkage_name, table->n_file) &&
	       check_strings(checker, table->name, table->n_name) &&
	       check_strings(checker, table->linkage_name, table->n_name) &&
	       check_strings(checker, table->file, table->n_name);
}

static gboolean check_lines(const struct checker *checker, const Kstrobe__V1__Lines *table)
{
	g_autofree guint32 *depths = g_new0(guint32, table->n_caller + 1);

	if (!CHECK_LENGTHS(checker, table->n_function, table->n_number, table->n_caller,
			   table->n_start_line ?: table->n_function) ||
	    !check_ids(checker, table->function, table->n_function, "function", checker->batch->functions->n_name))
		return FALSE;
	for (gsize i = 0; i < table->n_caller; i++) {
		if (!check_ids(checker, &table->caller[i], 1, "line", i))
			return FALSE;
		depths[i + 1] = depths[table->caller[i]] + 1;
		if (depths[i + 1] > PROFILE_MAX_INLINED)
			return error_failed(checker->error, "functions are inlined deeper than the limit of %d",
					    PROFILE_MAX_INLINED);
	}
	return TRUE;
}

static gboolean check_locations(const struct checker *checker, Kstrobe__V1__Locations *table)
{
	/* A kind from a newer writer is shown as plain code. */
	for (gsize i = 0; i < table->n_kind; i++)
		if ((guint32)table->kind[i] > FRAME_MARKER)
			table->kind[i] = KSTROBE__V1__FRAME_KIND__FRAME_KIND_NATIVE;

	return CHECK_LENGTHS(checker, table->n_binary, table->n_offset, table->n_line, table->n_kind) &&
	       check_ids(checker, table->binary, table->n_binary, "binary", checker->batch->n_binaries) &&
	       check_ids(checker, table->line, table->n_line, "line", checker->batch->lines->n_function);
}

static gboolean check_stacks(const struct checker *checker, const Kstrobe__V1__Stacks *table)
{
	for (gsize i = 0; i < table->n_caller_distance; i++)
		if (table->caller_distance[i] > i)
			return error_failed(checker->error, "a frame's caller lies before the first frame");

	return CHECK_LENGTHS(checker, table->n_caller_distance, table->n_location) &&
	       check_ids(checker, table->location, table->n_location, "location", checker->batch->locations->n_binary);
}

/* Two string ids may have one text, so keys are numbered by their text. */
struct keys {
	Intern *texts;
	guint32 *numbers;  /* by string id, or 0 before its first use */
	guint32 *last_set; /* by number */
};

static gboolean check_label(const struct checker *checker, const Kstrobe__V1__Label *label, guint32 set,
			    struct keys *keys)
{
	guint32 text = label->value_case == KSTROBE__V1__LABEL__VALUE_TEXT ? label->text : 0;
	const char *key;

	if (!check_strings(checker, (guint32[]){ label->key, text }, 2))
		return FALSE;
	key = batch_string(checker->batch, label->key);
	if (!keys->numbers[label->key])
		keys->numbers[label->key] = intern_add(keys->texts, key, strlen(key) + 1);
	if (keys->last_set[keys->numbers[label->key]] == set)
		return error_failed(checker->error, "a set of labels has one key twice");
	keys->last_set[keys->numbers[label->key]] = set;
	return TRUE;
}

static gboolean check_label_sets(const struct checker *checker)
{
	const BatchMessage *batch = checker->batch;
	g_autoptr(Intern) texts = intern_create();
	struct keys keys = { texts, message_pool_array(checker->pool, batch->n_strings + 1, sizeof(guint32)),
			     message_pool_array(checker->pool, batch->n_strings + 2, sizeof(guint32)) };

	for (guint32 id = 1; id <= batch->n_label_sets; id++) {
		const Kstrobe__V1__LabelSet *set = batch->label_sets[id - 1];

		if (set->n_labels > PROFILE_MAX_LABELS)
			return error_failed(checker->error, "a sample has more labels than the limit of %d",
					    PROFILE_MAX_LABELS);
		for (gsize i = 0; i < set->n_labels; i++)
			if (!check_label(checker, set->labels[i], id, &keys))
				return FALSE;
	}
	return check_ids(checker, &batch->labels, 1, "label set", batch->n_label_sets);
}

static void mend_series(const struct checker *checker, Kstrobe__V1__Series *series)
{
	mend_text(checker, &series->profiler);
	mend_text(checker, &series->event);
	mend_text(checker, &series->unit);
	mend_text(checker, &series->source);
	mend_amounts(series->weight, series->n_weight);
	mend_amounts(series->samples, series->n_samples);
	mend_amounts(series->duration_ns, series->n_duration_ns);
	mend_amounts(&series->throttled, 1);
	for (gsize i = 0; i < series->n_losses; i++) {
		mend_text(checker, &series->losses[i]->cause);
		mend_amounts(&series->losses[i]->weight, 1);
		mend_amounts(&series->losses[i]->samples, 1);
	}
}

static gboolean check_series(const struct checker *checker, const Kstrobe__V1__Series *series)
{
	gboolean has_times = series->n_time_step_ns || series->n_duration_ns;

	return CHECK_LENGTHS(checker, series->n_stack, series->n_label_set, series->n_weight, series->n_samples) &&
	       (!has_times || CHECK_LENGTHS(checker, series->n_stack, series->n_time_step_ns, series->n_duration_ns)) &&
	       check_ids(checker, series->stack, series->n_stack, "stack", checker->batch->stacks->n_location) &&
	       check_ids(checker, series->label_set, series->n_stack, "label set", checker->batch->n_label_sets) &&
	       require(checker, series->n_losses <= PROFILE_MAX_LOSSES,
		       "it has more causes of loss than the limit of " G_STRINGIFY(PROFILE_MAX_LOSSES));
}

static void mend_batch(const struct checker *checker, BatchMessage *batch)
{
	batch->functions = batch->functions ?: message_pool_message(checker->pool, &kstrobe__v1__functions__descriptor);
	batch->lines = batch->lines ?: message_pool_message(checker->pool, &kstrobe__v1__lines__descriptor);
	batch->locations = batch->locations ?: message_pool_message(checker->pool, &kstrobe__v1__locations__descriptor);
	batch->stacks = batch->stacks ?: message_pool_message(checker->pool, &kstrobe__v1__stacks__descriptor);
	mend_amounts(&batch->duration_ns, 1);
	for (gsize i = 0; i < batch->n_strings; i++)
		mend_text(checker, &batch->strings[i]);
	for (gsize i = 0; i < batch->n_notices; i++)
		mend_text(checker, &batch->notices[i]);
	for (gsize i = 0; i < batch->n_series; i++)
		mend_series(checker, batch->series[i]);
}

static gboolean check_batch(const struct checker *checker, const BatchMessage *batch)
{
	gboolean is_sound = require(checker, batch->id.len == PROFILE_ID_BYTES, "it has no id of 16 bytes") &&
			    require(checker, batch->n_series <= PROFILE_MAX_SERIES,
				    "it has more series than the limit of " G_STRINGIFY(PROFILE_MAX_SERIES)) &&
			    check_binaries(checker) && check_functions(checker, batch->functions) &&
			    check_lines(checker, batch->lines) && check_locations(checker, batch->locations) &&
			    check_stacks(checker, batch->stacks) && check_label_sets(checker);

	for (gsize i = 0; is_sound && i < batch->n_series; i++)
		is_sound = check_series(checker, batch->series[i]);
	return is_sound;
}

BatchMessage *batch_unpack(MessagePool *pool, const guint8 *data, gsize size, GError **error)
{
	struct checker checker = { .pool = pool, .error = error };

	if (size > BATCH_MAX_BYTES) {
		error_failed(error, "it is larger than the limit of %u MiB", BATCH_MAX_BYTES >> 20);
		return NULL;
	}
	checker.batch = message_pool_unpack(pool, &kstrobe__v1__batch__descriptor, data, size, error);
	if (!checker.batch)
		return NULL;
	mend_batch(&checker, checker.batch);
	return check_batch(&checker, checker.batch) ? checker.batch : NULL;
}
