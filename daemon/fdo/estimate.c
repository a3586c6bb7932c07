// SPDX-License-Identifier: GPL-2.0
/*
 * Each routine is solved twice, in each of its contexts. The first time tells how often it was entered. The stacks say
 * which calls its time came from, and so how often each of those was made. That is evidence on the callers' blocks for
 * the second time, and the only one on where an indirect call leads.
 */
#include "daemon/fdo/estimate.h"

#include "daemon/fdo/blocks.h"

/* So that a block that ran far less than once for each of its samples still has a whole count. */
#define TIMES_PER_SAMPLE 1024
/* A callee's instructions count as its caller's, up to this many. The more it has, the less its time tells of calls. */
#define MAX_CALLEE_LENGTH 16

struct hit {
	guint64 address;
	double samples;
};

/* A routine in one context. */
struct activity {
	struct routine *routine;
	guint32 context;
	GArray *hits;
	GPtrArray *calls;
	double own_samples, all_samples; /* the second with its callees' */
	double entries;
};

struct call {
	struct call_key {
		guint64 address; /* of its last byte */
		struct activity *caller, *callee;
	} key;
	double samples; /* in the callee and below */
};

struct estimator {
	const Evidence *evidence;
	Intern *activity_ids, *call_ids;
	GPtrArray *activities, *calls; /* by those ids - 1 */
};

static void destroy_activity(void *data)
{
	struct activity *activity = data;

	g_array_unref(activity->hits);
	g_ptr_array_unref(activity->calls);
	g_free(activity);
}

static struct activity *activity_at(struct estimator *estimator, const struct spot *spot)
{
	struct routine *routine = program_find_routine(estimator->evidence->program, spot->address);
	const guint64 key[] = { routine->start, spot->context };
	guint32 id = intern_add(estimator->activity_ids, key, sizeof(key));

	if (id > estimator->activities->len)
		g_ptr_array_add(estimator->activities,
				g_memdup2(&(struct activity){ .routine = routine,
							      .context = spot->context,
							      .hits = g_array_new(FALSE, FALSE, sizeof(struct hit)),
							      .calls = g_ptr_array_new() },
					  sizeof(struct activity)));
	return estimator->activities->pdata[id - 1];
}

static void add_call(struct estimator *estimator, struct call_key key, double samples)
{
	guint32 id = intern_add(estimator->call_ids, &key, sizeof(key));

	if (id > estimator->calls->len) {
		g_ptr_array_add(estimator->calls, g_memdup2(&(struct call){ .key = key }, sizeof(struct call)));
		g_ptr_array_add(key.caller->calls, estimator->calls->pdata[id - 1]);
	}
	((struct call *)estimator->calls->pdata[id - 1])->samples += samples;
}

/* A stack's id is above its caller's, so each has all that lies below it when its turn comes. */
static void read_stacks(struct estimator *estimator)
{
	const Evidence *evidence = estimator->evidence;
	g_autofree double *below = g_memdup2(evidence->samples, (evidence->stack_count + 1) * sizeof(double));

	for (guint32 stack = evidence->stack_count; stack; stack--) {
		const struct spot *spot = &evidence->spots[stack], *caller = &evidence->spots[spot->caller];
		struct hit hit = { spot->address, evidence->samples[stack] };
		struct activity *activity;

		below[spot->caller] += below[stack];
		if (!spot->address || !(below[stack] > 0))
			continue;

		activity = activity_at(estimator, spot);
		activity->all_samples += below[stack];
		activity->own_samples += hit.samples;
		if (hit.samples > 0)
			g_array_append_val(activity->hits, hit);
		if (caller->address)
			add_call(estimator,
				 (struct call_key){ caller->address, activity_at(estimator, caller), activity },
				 below[stack]);
	}
}

static double times_of(const struct call *call)
{
	return call->key.callee->entries * call->samples / call->key.callee->all_samples;
}

static GArray *blocks_with_hits(const struct estimator *estimator, const struct activity *activity)
{
	GArray *blocks = blocks_create(program_decode(estimator->evidence->program, activity->routine));

	for (guint i = 0; i < activity->hits->len; i++) {
		const struct hit *hit = &g_array_index(activity->hits, struct hit, i);
		struct block *block = blocks_find(blocks, hit->address);

		if (block)
			block->samples += hit->samples;
	}
	return blocks;
}

/* What the stacks say of one call instruction, over all its callees. */
struct site {
	double times, own_samples;
};

/* By address. */
static GHashTable *sum_sites(const struct activity *activity)
{
	GHashTable *sites = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);

	for (guint i = 0; i < activity->calls->len; i++) {
		struct call *call = activity->calls->pdata[i];
		struct site *site = g_hash_table_lookup(sites, &call->key.address);

		if (!site)
			g_hash_table_insert(sites, &call->key.address, site = g_new0(struct site, 1));
		site->times += times_of(call);
		site->own_samples += call->key.callee->own_samples * call->samples / call->key.callee->all_samples;
	}
	return sites;
}

static void add_sites_to_blocks(GHashTable *sites, const GArray *blocks)
{
	GHashTableIter iterator;
	struct site *site;
	guint64 *address;

	g_hash_table_iter_init(&iterator, sites);
	while (g_hash_table_iter_next(&iterator, (void **)&address, (void **)&site)) {
		struct block *block = blocks_find(blocks, *address);
		double length = site->times > 0 ? MIN(site->own_samples / site->times, MAX_CALLEE_LENGTH) : 0;

		if (block) {
			block->length += length;
			block->samples += length * site->times;
		}
	}
}

static void count(const struct estimator *estimator, const struct activity *activity, enum stretch_kind kind,
		  guint64 from, guint64 to, double times)
{
	if (times > 0)
		counts_add(estimator->evidence->counts, (struct stretch){ from, to, activity->context, kind },
			   times * TIMES_PER_SAMPLE);
}

/* The runs that have begun and not ended, each with its first address and its times. */
struct open_runs {
	struct hit *runs;
	guint count;
};

/* Any runs that give the blocks and their falls their counts will do. So the one that began last ends first. */
static void end_runs(const struct estimator *estimator, const struct activity *activity, struct open_runs *open,
		     guint64 last, double ending)
{
	while (ending > 0 && open->count) {
		struct hit *run = &open->runs[open->count - 1];
		double times = MIN(ending, run->samples);

		count(estimator, activity, STRETCH_RUN, run->address, last, times);
		ending -= times;
		run->samples -= times;
		open->count -= !(run->samples > 0);
	}
}

/* As in branch records, a call ends a run, and its return begins one. */
static void count_runs(const struct estimator *estimator, const struct activity *activity, const GArray *blocks)
{
	g_autofree struct hit *runs = g_new0(struct hit, blocks->len + 1);
	struct open_runs open = { runs, 0 };
	double fallen = 0;

	for (guint i = 0; i < blocks->len; i++) {
		const struct block *block = &g_array_index(blocks, struct block, i);

		runs[open.count++] = (struct hit){ block->first->address, block->times - fallen };
		fallen = block->falls;
		for (const struct flow *flow = block->first; flow <= block->last; flow++) {
			struct hit after = { flow->address + flow->size, flow < block->last ? block->times : fallen };

			if (flow->kind != FLOW_CALL)
				continue;
			end_runs(estimator, activity, &open, flow->address, block->times);
			count(estimator, activity, STRETCH_BRANCH, OUTSIDE, after.address, after.samples);
			runs[0] = after;
			open.count = 1;
		}
		if (block->last->kind != FLOW_CALL)
			end_runs(estimator, activity, &open, block->last->address, block->times - fallen);
	}
}

static void count_direct_branches(const struct estimator *estimator, const struct activity *activity,
				  const struct block *block)
{
	const Program *program = estimator->evidence->program;

	for (const struct flow *flow = block->first; flow <= block->last; flow++)
		if (flow->target && program_find_routine(program, flow->target))
			count(estimator, activity, STRETCH_BRANCH, flow->address, flow->target,
			      flow->kind == FLOW_CALL ? block->times
			      : flow == block->last   ? block->jumps
						      : 0);
}

/* A call's block says how often it was made, and the stacks how that is shared among its callees. */
static void count_indirect_calls(const struct estimator *estimator, const struct activity *activity,
				 const GArray *blocks, GHashTable *sites)
{
	for (guint i = 0; i < activity->calls->len; i++) {
		const struct call *call = activity->calls->pdata[i];
		const struct flow *flow = program_find_instruction(estimator->evidence->program, call->key.address);
		const struct site *site = g_hash_table_lookup(sites, &call->key.address);
		const struct block *block = blocks_find(blocks, call->key.address);

		if (block && flow->kind == FLOW_CALL && !flow->target && site->times > 0)
			count(estimator, activity, STRETCH_BRANCH, flow->address, call->key.callee->routine->start,
			      block->times * times_of(call) / site->times);
	}
}

static void count_activity(const struct estimator *estimator, const struct activity *activity)
{
	g_autoptr(GArray) blocks = blocks_with_hits(estimator, activity);
	g_autoptr(GHashTable) sites = sum_sites(activity);

	add_sites_to_blocks(sites, blocks);
	blocks_solve(blocks);

	count_runs(estimator, activity, blocks);
	for (guint i = 0; i < blocks->len; i++)
		count_direct_branches(estimator, activity, &g_array_index(blocks, struct block, i));
	count_indirect_calls(estimator, activity, blocks, sites);
}

void estimate_counts(const Evidence *evidence)
{
	g_autoptr(Intern) activity_ids = intern_create(), call_ids = intern_create();
	g_autoptr(GPtrArray) activities = g_ptr_array_new_with_free_func(destroy_activity);
	g_autoptr(GPtrArray) calls = g_ptr_array_new_with_free_func(g_free);
	struct estimator estimator = { evidence, activity_ids, call_ids, activities, calls };

	read_stacks(&estimator);
	for (guint i = 0; i < activities->len; i++) {
		struct activity *activity = activities->pdata[i];
		g_autoptr(GArray) blocks = blocks_with_hits(&estimator, activity);

		activity->entries = blocks_solve(blocks);
	}
	for (guint i = 0; i < activities->len; i++)
		count_activity(&estimator, activities->pdata[i]);
}
