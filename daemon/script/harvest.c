// SPDX-License-Identifier: GPL-2.0
#include "daemon/script/harvest.h"

#include "daemon/capture/clock.h"
#include "daemon/capture/probe_account.h"
#include "daemon/script/map_use.h"
#include "daemon/window_labels.h"
#include "lib/sum.h"

struct crop {
	ScriptTable copy; /* its map is NULL if the script's does not add up */
	struct map_use use;
	guint64 refused; /* by the script's own table, as of the last batch */
};

struct missing {
	guint64 lost[KSTROBE_LOSS_CAUSES];
	guint64 missed, throttled, stacks;
};

struct harvest {
	ScriptInterpreter *interpreter;
	Stacks *stacks;
	char *name, *service;
	char *left_out; /* a notice, or NULL */
	struct script_room room;
	struct crop *crops; /* by the index of their maps */
	guint count;
	guint64 start_ns;
	struct missing reported;
};

Harvest *harvest_create(ScriptInterpreter *interpreter, Stacks *stacks, const char *name, const char *service)
{
	const Script *script = interpreter->script;
	g_autofree struct map_use *uses = map_uses_find(script);
	Harvest *harvest = g_new(Harvest, 1);

	*harvest = (Harvest){ .interpreter = interpreter,
			      .stacks = stacks,
			      .name = g_strdup(name),
			      .service = g_strdup(service),
			      .left_out = map_uses_describe_left_out(script, name),
			      .room = interpreter->room,
			      .crops = g_new0(struct crop, script->maps->len),
			      .count = script->maps->len,
			      .start_ns = clock_now_ns() };

	for (guint i = 0; i < harvest->count; i++) {
		ScriptTable *table = &interpreter->tables[i];

		harvest->crops[i].use = uses[i];
		if (!uses[i].adds_up)
			continue;
		table->copy = &harvest->crops[i].copy;
		script_table_init(table->copy, table->map, &harvest->room);
	}
	return harvest;
}

void harvest_destroy(Harvest *harvest)
{
	for (guint i = 0; i < harvest->count; i++)
		if (harvest->crops[i].copy.map)
			script_table_deinit(&harvest->crops[i].copy);
	g_free(harvest->crops);
	g_free(harvest->name);
	g_free(harvest->service);
	g_free(harvest->left_out);
	g_free(harvest);
}

static guint32 push_name(Profile *batch, guint32 stack, const char *name)
{
	struct location location = { .line = profile_add_named_line(batch, *name ? name : "\"\"") };

	return profile_add_stack(batch, stack, profile_add_location(batch, location));
}

static struct label text_label(Profile *batch, const char *key, const char *text)
{
	return (struct label){ profile_add_string(batch, key), profile_add_string(batch, text), 0 };
}

static struct label number_label(Profile *batch, const char *key, gint64 number)
{
	return (struct label){ profile_add_string(batch, key), LABEL_IS_NUMBER, number };
}

static gboolean has_stack_key(const struct script_map *map)
{
	for (gint i = 0; i < map->key_count; i++)
		if (map->keys[i].kind == KIND_STACK)
			return TRUE;
	return FALSE;
}

/* Without a stack among them, the keys are the frames, so that the usual reports say something. */
static guint32 stack_of(Harvest *harvest, Profile *batch, const struct script_map *map, const union script_value *keys)
{
	guint32 stack = 0;

	if (has_stack_key(map)) {
		for (gboolean of_kernel = FALSE; of_kernel <= TRUE; of_kernel++)
			for (gint i = 0; i < map->key_count; i++)
				if (map->keys[i].kind == KIND_STACK)
					stack = stacks_push(harvest->stacks, keys[i].number, of_kernel, batch, stack);
		return stack;
	}

	stack = push_name(batch, 0, map->name);
	for (gint i = 0; i < map->key_count; i++) {
		g_autofree char *text = map->keys[i].kind == KIND_STRING
						? g_strdup(keys[i].text)
						: g_strdup_printf("%" G_GINT64_FORMAT, (gint64)keys[i].number);

		stack = push_name(batch, stack, text);
	}
	return stack;
}

static char *describe_range(gint64 start, gint64 end)
{
	if (start == G_MININT64)
		return g_strdup_printf("(..., %" G_GINT64_FORMAT ")", end + 1);
	if (end == G_MAXINT64)
		return g_strdup_printf("[%" G_GINT64_FORMAT ", ...)", start);
	return g_strdup_printf("[%" G_GINT64_FORMAT ", %" G_GINT64_FORMAT ")", start, end + 1);
}

/* @labels has room for two more. */
static void add_buckets(Profile *batch, struct series *series, const ScriptTable *table,
			const struct script_entry *entry, guint32 stack, struct label *labels, guint count)
{
	for (guint bucket = 0; bucket < table->bucket_count; bucket++) {
		gint64 start = script_table_bucket_start(table, bucket), end = script_table_bucket_end(table, bucket);
		guint64 hits = MIN(entry->buckets[bucket], SUM_MAX);
		g_autofree char *range = hits ? describe_range(start, end) : NULL;

		if (!hits)
			continue;
		labels[count] = number_label(batch, LABEL_BUCKET, bucket ? start : end);
		labels[count + 1] = text_label(batch, LABEL_BUCKET_RANGE, range);
		series_add_entry(
			series,
			(struct entry){ .stack = has_stack_key(table->map) ? stack : push_name(batch, stack, range),
					.label_set = profile_add_label_set(batch, labels, count + 2),
					.weight = hits,
					.samples = hits });
	}
}

static void add_entry(Harvest *harvest, Profile *batch, struct series *series, const struct crop *crop,
		      const struct script_entry *entry)
{
	const struct script_map *map = crop->copy.map;
	guint64 weight = map->aggregation == NODE_COUNT ? entry->count : entry->value.number;
	union script_value keys[SCRIPT_MAX_KEYS];
	struct label labels[SCRIPT_MAX_KEYS + 3];
	guint count = 0;
	guint32 stack;

	script_table_read_keys(&crop->copy, entry, keys);
	for (gint i = 0; i < map->key_count; i++) {
		if (map->keys[i].kind == KIND_STRING)
			labels[count++] = text_label(batch, crop->use.labels[i], keys[i].text);
		else if (map->keys[i].kind == KIND_NUMBER)
			labels[count++] = number_label(batch, crop->use.labels[i], (gint64)keys[i].number);
	}
	if (harvest->service)
		labels[count++] = text_label(batch, LABEL_SERVICE, harvest->service);
	stack = stack_of(harvest, batch, map, keys);

	if (crop->copy.bucket_count)
		add_buckets(batch, series, &crop->copy, entry, stack, labels, count);
	else if ((gint64)weight < 0)
		series_add_loss(series, "negative_sum", entry->count, 0);
	else
		series_add_entry(series, (struct entry){ .stack = stack,
							 .label_set = profile_add_label_set(batch, labels, count),
							 .weight = weight,
							 .samples = entry->count });
}

static struct missing count_missing(const Harvest *harvest, const Plan *plan, Capture *capture, Profile *batch)
{
	g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
	struct missing missing = { .missed = probe_account_take(capture, plan->probes, notices).all_missed,
				   .stacks = stacks_count_refused(harvest->stacks) };
	struct kstrobe_stats stats;

	for (guint i = 0; i < plan->events->len; i++) {
		capture_stats(capture, i, &stats);
		missing.throttled += stats.throttled;
		for (guint cause = 0; cause < KSTROBE_LOSS_CAUSES; cause++)
			missing.lost[cause] += plan->sampled[i] ? stats.lost[cause].samples : stats.lost[cause].weight;
	}
	for (guint i = 0; i < notices->len; i++)
		profile_add_notice(batch, notices->pdata[i]);
	return missing;
}

/* Nothing tells which map a lost hit was for, so each series has them all. */
static void add_series(Harvest *harvest, Profile *batch, struct crop *crop, const struct missing *now)
{
	g_autofree char *event = g_strconcat(harvest->name, crop->copy.map->name, NULL);
	struct series *series = profile_add_series(batch, PROFILER_SCRIPT, event, UNIT_COUNT, SOURCE_MODULE);
	gboolean weighs_hits = crop->copy.bucket_count || crop->copy.map->aggregation == NODE_COUNT;
	GHashTableIter entries;
	void *entry;

	g_hash_table_iter_init(&entries, crop->copy.entries);
	while (g_hash_table_iter_next(&entries, &entry, NULL))
		add_entry(harvest, batch, series, crop, entry);

	for (guint cause = 0; cause < KSTROBE_LOSS_CAUSES; cause++) {
		guint64 hits = now->lost[cause] - harvest->reported.lost[cause];

		series_add_loss(series, capture_loss_name(cause), hits, hits * weighs_hits);
	}
	series_add_loss(series, "missed_by_probe", now->missed - harvest->reported.missed, 0);
	series_add_loss(series, "map_full", crop->copy.refused, crop->copy.refused * weighs_hits);
	series->throttled = now->throttled - harvest->reported.throttled;

	script_table_clear(&crop->copy);
	crop->copy.refused = 0;
}

Profile *harvest_take(Harvest *harvest, const Plan *plan, Capture *capture)
{
	Profile *batch = profile_create();
	struct missing now = count_missing(harvest, plan, capture, batch);
	guint64 now_ns = clock_now_ns();

	batch->start_unix_ns = clock_to_unix_ns(harvest->start_ns);
	batch->duration_ns = now_ns - harvest->start_ns;
	labeller_describe_host(batch);
	if (harvest->left_out)
		profile_add_notice(batch, harvest->left_out);

	for (guint i = 0; i < harvest->count; i++) {
		const ScriptTable *own = &harvest->interpreter->tables[i];
		struct crop *crop = &harvest->crops[i];
		g_autofree char *text = NULL;

		if (crop->copy.map) {
			add_series(harvest, batch, crop, &now);
		} else if (own->refused > crop->refused) {
			text = g_strdup_printf("%s%s was full, and lost changes", harvest->name, own->map->name);
			profile_add_notice(batch, text);
			crop->refused = own->refused;
		}
	}
	if (now.stacks > harvest->reported.stacks)
		profile_add_notice(batch,
				   "some of a script's stacks are empty, since there were too many different ones");
	harvest->reported = now;
	harvest->start_ns = now_ns;
	return batch;
}

void harvest_prune(Harvest *harvest)
{
	gboolean holds_stacks = FALSE;

	for (guint i = 0; i < harvest->count; i++) {
		ScriptTable *table = &harvest->interpreter->tables[i];

		if (harvest->crops[i].use.mentions == harvest->crops[i].use.additions)
			script_table_clear(table);
		holds_stacks |= g_hash_table_size(table->entries) > (table->vacant != NULL) &&
				(has_stack_key(table->map) || table->map->type.kind == KIND_STACK);
	}
	if (!holds_stacks)
		stacks_forget(harvest->stacks);
}
