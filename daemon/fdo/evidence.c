// SPDX-License-Identifier: GPL-2.0
#include "daemon/fdo/evidence.h"

#include <string.h>

#include "lib/sum.h"

static const char *id_of(const char *build_id, const char *file_id)
{
	return *build_id ? build_id : file_id;
}

static const char *id_of_binary(const Profile *profile, const struct binary *binary)
{
	return id_of(profile_string(profile, binary->build_id), profile_string(profile, binary->file_id));
}

static const struct location *leaf_of(const Profile *profile, guint32 stack)
{
	return profile_location(profile, profile_stack(profile, stack)->location);
}

static void place_stacks(Evidence *evidence, const Profile *profile, gboolean wants_contexts)
{
	const Program *program = evidence->program;
	const char *id = id_of(program->identity.build_id, program->identity.file_id);

	for (guint32 stack = 1; stack <= evidence->stack_count; stack++) {
		const struct location *leaf = leaf_of(profile, stack);
		struct spot *spot = &evidence->spots[stack];
		const struct spot *caller = &evidence->spots[spot->caller = profile_stack(profile, stack)->caller];
		guint64 address;

		if (!g_str_equal(id_of_binary(profile, profile_binary(profile, leaf->binary)), id))
			continue;
		address = program_address(program, leaf->offset);
		spot->address = program_find_routine(program, address) ? address : OUTSIDE;
		if (wants_contexts && spot->address && caller->address)
			spot->context = counts_add_context(evidence->counts, caller->context, caller->address + 1);
	}
}

static gboolean is_of_records(const struct series *series, const char *event)
{
	return g_str_equal(series->profiler, PROFILER_LBR) && g_str_equal(series->event, event);
}

/* Of an event that goes on with the work done, unlike a miss or a fault. */
static gboolean is_of_work(const struct series *series)
{
	return g_str_equal(series->profiler, PROFILER_CPU) &&
	       g_regex_match_simple("^(timer|cycles|ref-cycles|instructions)(:u)?$", series->event, 0, 0);
}

/* An entry's samples are of the program if it runs there, or a branch leaves it. */
static struct amount own_amount(const Evidence *evidence, const struct series *series)
{
	gboolean is_of_branches = is_of_records(series, EVENT_TAKEN);
	struct amount own = {};

	for (guint i = 0; i < series->entries->len; i++) {
		const struct entry *entry = &g_array_index(series->entries, struct entry, i);
		const struct spot *spot = &evidence->spots[entry->stack];

		if (spot->address || (is_of_branches && evidence->spots[spot->caller].address)) {
			sum_add(&own.weight, entry->weight);
			sum_add(&own.samples, entry->samples);
		}
	}
	return own;
}

static void add_series(const Evidence *evidence, const struct series *series, double *by_stack)
{
	struct amount own = own_amount(evidence, series);

	for (guint i = 0; own.weight && i < series->entries->len; i++) {
		const struct entry *entry = &g_array_index(series->entries, struct entry, i);

		by_stack[entry->stack] += (double)entry->weight * ((double)own.samples / (double)own.weight);
	}
}

static void survey_series(Evidence *evidence, const Profile *profile, const struct series *series, GHashTable *seen)
{
	g_autofree char *name = g_path_get_basename(evidence->program->path);
	g_autofree char *ending = g_strconcat("/", name, NULL);
	const struct identity *identity = &evidence->program->identity;

	for (guint i = 0; i < series->entries->len; i++) {
		const struct entry *entry = &g_array_index(series->entries, struct entry, i);
		const struct binary *binary = profile_binary(profile, leaf_of(profile, entry->stack)->binary);
		const char *id = id_of_binary(profile, binary);
		void *address = GSIZE_TO_POINTER(evidence->spots[entry->stack].address);

		sum_add(&evidence->all_samples, entry->samples);
		if (address) {
			sum_add(&evidence->own_samples, entry->samples);
			g_hash_table_insert(
				seen, address,
				GINT_TO_POINTER(entry->samples == 1 && !g_hash_table_contains(seen, address)));
		} else if (g_str_has_suffix(profile_string(profile, binary->path), ending) &&
			   !g_str_equal(id, id_of(identity->build_id, identity->file_id))) {
			sum_add(&evidence->foreign_samples, entry->samples);
			evidence->foreign_id = id;
		}
	}
	sum_add(&evidence->all_samples, series->left_out.samples);
}

static void survey_addresses(Evidence *evidence, GHashTable *seen)
{
	g_autoptr(GHashTable) routines = g_hash_table_new(NULL, NULL);
	GHashTableIter iterator;
	void *address, *is_lone;

	g_hash_table_iter_init(&iterator, seen);
	while (g_hash_table_iter_next(&iterator, &address, &is_lone)) {
		evidence->lone_samples += GPOINTER_TO_INT(is_lone);
		g_hash_table_add(routines, program_find_routine(evidence->program, GPOINTER_TO_SIZE(address)));
	}
	evidence->routines = g_hash_table_size(routines);
}

static void add_all_series(Evidence *evidence, const Profile *profile)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	gboolean has_work = FALSE, has_any_records = FALSE;

	for (guint i = 0; i < profile->series->len; i++) {
		const struct series *series = profile->series->pdata[i];

		has_work |= is_of_work(series);
		has_any_records |= is_of_records(series, EVENT_TAKEN);
		evidence->has_branch_records |=
			is_of_records(series, EVENT_TAKEN) && own_amount(evidence, series).samples;
	}
	/* So that another build's records are known for that. */
	evidence->has_branch_records |= has_any_records && !has_work;

	for (guint i = 0; i < profile->series->len; i++) {
		const struct series *series = profile->series->pdata[i];

		if (evidence->has_branch_records ? is_of_records(series, EVENT_TAKEN) : is_of_work(series)) {
			add_series(evidence, series, evidence->samples);
			survey_series(evidence, profile, series, seen);
		} else if (is_of_records(series, EVENT_FALL_THROUGHS)) {
			add_series(evidence, series, evidence->fall_throughs);
		}
	}
	survey_addresses(evidence, seen);
}

Evidence *evidence_create(const Profile *profile, const Program *program, Counts *counts, gboolean wants_contexts)
{
	gsize count = intern_count(profile->stacks);
	Evidence *evidence = g_new(Evidence, 1);

	*evidence = (Evidence){ .program = program,
				.counts = counts,
				.stack_count = count,
				.spots = g_new0(struct spot, count + 1),
				.samples = g_new0(double, count + 1),
				.fall_throughs = g_new0(double, count + 1) };
	place_stacks(evidence, profile, wants_contexts);
	add_all_series(evidence, profile);
	return evidence;
}

void evidence_destroy(Evidence *evidence)
{
	g_free(evidence->spots);
	g_free(evidence->samples);
	g_free(evidence->fall_throughs);
	g_free(evidence);
}

void evidence_count_records(const Evidence *evidence)
{
	for (guint32 stack = 1; stack <= evidence->stack_count; stack++) {
		const struct spot *second = &evidence->spots[stack], *first = &evidence->spots[second->caller];
		struct stretch stretch = { first->address, second->address, first->context, STRETCH_BRANCH };

		if (evidence->samples[stack] > 0 && (stretch.from || stretch.to))
			counts_add(evidence->counts, stretch, evidence->samples[stack]);
		stretch.kind = STRETCH_RUN;
		if (evidence->fall_throughs[stack] > 0 && stretch.from && stretch.from <= stretch.to)
			counts_add(evidence->counts, stretch, evidence->fall_throughs[stack]);
	}
}
