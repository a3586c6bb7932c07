// SPDX-License-Identifier: GPL-2.0
/* A CPU that has come back lacks its perf events until a repair. No guest can make a STOP overtake that at will. */
#include <kunit/test.h>

#define create_event  counter_create_event
#define release_event counter_release_event
#define arm_cpu	      counter_arm_cpu
#include "counter.c"
#undef create_event
#undef release_event
#undef arm_cpu

#include "site_tracepoint.c"

#define MAX_TRACEPOINT_ID 1000

/* The set of probes never runs, so nothing calls this. */
void hit_probe(struct probe *probe, struct hit *hit)
{
}

static const struct counter_kind only_counts;

/* Its capture has been started on CPU 0 alone. */
static int create_source(struct kunit *test)
{
	struct source *source = kunit_kzalloc(test, sizeof(*source), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, source);
	source->capture = kunit_kzalloc(test, struct_size(source->capture, cpus, nr_cpu_ids), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, source->capture);
	source->capture->cpus[0] = (struct capture_cpu){ .generation = 1, .online = true };
	source->samplers = alloc_percpu(struct sampler);
	if (!source->samplers)
		return -ENOMEM;
	per_cpu_ptr(source->samplers, 0)->source = source;
	test->priv = source;
	return 0;
}

static void destroy_source(struct kunit *test)
{
	struct source *source = test->priv;

	if (source)
		free_percpu(source->samplers);
}

static u64 take_gaps(struct source *source)
{
	u64 gaps = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		gaps += xchg(&per_cpu_ptr(source->samplers, cpu)->lost[KSTROBE_LOSS_NO_PMU].samples, 0);
	return gaps;
}

static u64 gaps_of_count(struct kunit *test, u32 returns, bool repairs)
{
	struct source *source = test->priv;

	source->request.event_type = PERF_TYPE_SOFTWARE;
	source->request.event_config = PERF_COUNT_SW_ALIGNMENT_FAULTS;
	per_cpu_ptr(source->samplers, 0)->counts = ZERO_SIZE_PTR;
	KUNIT_EXPECT_EQ(test, counters_start(source, only_counts), 0);

	source->capture->cpus[0].generation += returns;
	if (repairs)
		counters_repair(source, only_counts);
	counters_stop(source);
	return take_gaps(source);
}

static u64 gaps_of_tracepoint(struct kunit *test, u32 returns, bool repairs)
{
	struct kstrobe_probe *request = kunit_kzalloc(test, sizeof(*request), GFP_KERNEL);
	struct probe_set *set = kunit_kzalloc(test, sizeof(*set), GFP_KERNEL);
	struct site *site;

	KUNIT_ASSERT_TRUE(test, request && set);
	set->source = test->priv;
	request->type = KSTROBE_PROBE_TRACEPOINT;
	INIT_LIST_HEAD(&set->attached[request->type]);
	while (IS_ERR(site = tracepoint_attach(set, request)))
		KUNIT_ASSERT_LT(test, ++request->tracepoint, MAX_TRACEPOINT_ID);
	KUNIT_EXPECT_EQ(test, tracepoint_start(site), 0);

	set->source->capture->cpus[0].generation += returns;
	if (repairs)
		tracepoint_repair(site);
	tracepoint_detach(&set->attached[request->type]);
	kfree(site);
	return take_gaps(set->source);
}

static void count_has_one_gap_whether_or_not_it_is_repaired(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, gaps_of_count(test, 0, true), 0);
	KUNIT_EXPECT_EQ(test, gaps_of_count(test, 1, true), 1);
	KUNIT_EXPECT_EQ(test, gaps_of_count(test, 1, false), 1);
}

static void tracepoint_has_one_gap_whether_or_not_it_is_repaired(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, gaps_of_tracepoint(test, 0, true), 0);
	KUNIT_EXPECT_EQ(test, gaps_of_tracepoint(test, 1, true), 1);
	KUNIT_EXPECT_EQ(test, gaps_of_tracepoint(test, 1, false), 1);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(count_has_one_gap_whether_or_not_it_is_repaired),
	KUNIT_CASE(tracepoint_has_one_gap_whether_or_not_it_is_repaired),
	{},
};

static struct kunit_suite suite = {
	.name = "gaps", .init = create_source, .exit = destroy_source, .test_cases = cases
};
kunit_test_suite(suite);
