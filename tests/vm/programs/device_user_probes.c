// SPDX-License-Identifier: GPL-2.0
/* What probes on this program's own functions fetch, test, sum and record. */
#define RING_BYTES (256U << 10)

#include <linux/userfaultfd.h>
#include <pthread.h>
#include <sys/resource.h>

#include "device_functions.h"

#include <cmocka.h>

static void every_call_is_counted(void **)
{
	add(AT(sled, .flags = KSTROBE_PROBE_SUM, .fetch_count = 1, .fetches = { STRING(NAME, 16) }));
	sled();
	start();
	for (long i = 0; i < many(); i++)
		sled();
	collect();

	assert_int_equal(stats_of(0).hits, many());
	assert_int_equal(stats_of(0).missed, 0);
	assert_int_equal(seen_count, 1);
	assert_int_equal(seen[0].sample.weight, many());
	assert_int_equal(seen[0].sample.task.tid, 0);
	assert_string_equal(seen[0].text, "device_user_pro");
}

static void numbers_are_loaded_cut_and_extended(void **)
{
	const int16_t inner[] = { 1, -2 };
	const void *table[] = { NULL, inner };

	add(AT(leaf, .fetch_count = 9,
	       .fetches = { NUMBER(REGISTER, .index = ARG0, .offsets = { 2 }),
			    { KSTROBE_BASE_REGISTER, .index = ARG0, .bytes = 1 },
			    { KSTROBE_BASE_REGISTER, .index = ARG1, .flags = KSTROBE_FETCH_SIGNED, .loads = 2,
			      .bytes = 2, .offsets = { 8, 2 } },
			    NUMBER(REGISTER, .index = ARG1, .loads = 2, .offsets = { 0, 0, 7 }),
			    NUMBER(ZERO, .loads = 1, .offsets = { INT64_MIN }),
			    NUMBER(PID, .flags = KSTROBE_FETCH_UNRECORDED),
			    NUMBER(TID),
			    NUMBER(ADDRESS),
			    NUMBER(CGROUP) }));
	add(RETURN(leaf, .fetch_count = 2, .fetches = { NUMBER(REGISTER, .index = RESULT), NUMBER(ADDRESS) }));
	start();
	leaf(0x1ff, table);
	collect();

	const uint64_t entry[] = { 0x201, 0xff, -2, 0, 0, gettid(), (uintptr_t)leaf, seen[0].sample.cgroup_id };
	const uint64_t result[] = { 0x200, (uintptr_t)leaf };

	assert_int_equal(seen_count, 2);
	assert_int_equal(seen[0].bytes, sizeof(entry));
	assert_memory_equal(seen[0].numbers, entry, sizeof(entry));
	assert_int_equal(seen[0].sample.user_frames + seen[0].sample.kernel_frames, 0);
	assert_int_equal(seen[1].probe, 1);
	assert_memory_equal(seen[1].numbers, result, sizeof(result));
}

static void strings_are_cut_padded_and_read_in(void **)
{
	char *pages = mmap(NULL, 2 * PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	char *last = pages + PAGE_BYTES - 4;
	const char *list[] = { "one", "", "longer than its limit", NULL };

	memcpy(last, "end", 4);
	munmap(pages + PAGE_BYTES, PAGE_BYTES);
	add(AT(leaf, .fetch_count = 2,
	       .fetches = { STRING(REGISTER, 10, .index = ARG0),
			    { KSTROBE_BASE_REGISTER, .index = ARG1, .type = KSTROBE_VALUE_STRINGS, .bytes = 8 } }));
	start();
	leaf((long)"0123456789abc", list);
	assert_done(madvise(pages, PAGE_BYTES, MADV_DONTNEED));
	leaf((long)last, NULL);
	leaf(-4096, NULL);
	collect();

	assert_int_equal(seen_count, 3);
	assert_int_equal(seen[0].bytes, 48);
	assert_memory_equal(seen[0].text, "012345678\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0one\0\0\0\0\0\0\0\0\0\0\0\0\0longer ",
			    48);
	assert_memory_equal(seen[1].text, "end\0\0\0\0\0\0\0\0\0\0\0\0", 16);
	assert_int_equal(seen[2].bytes, 16);
	assert_int_equal(seen[2].numbers[0], 0);
	munmap(pages, PAGE_BYTES);
}

static void only_hits_that_pass_every_test_count(void **)
{
	const struct kstrobe_test tests[] = {
		{ .type = KSTROBE_TEST_EQUAL, .number = 3 },
		{ .type = KSTROBE_TEST_BELOW, .number = 3 },
		{ .type = KSTROBE_TEST_BELOW_SIGNED, .number = 3 },
		{ .type = KSTROBE_TEST_ANY_BIT, .flags = KSTROBE_TEST_NOT, .number = 3 },
	};
	const uint64_t expected[] = { 1, 3, 8, 4 };

	for (size_t i = 0; i < 4; i++)
		add(AT(leaf, .flags = KSTROBE_PROBE_UNRECORDED, .fetch_count = 2, .test_count = 2,
		       .fetches = { NUMBER(REGISTER, .index = ARG0), STRING(REGISTER, 32, .index = ARG1) },
		       .tests = { tests[i], { .fetch = 1, .text = "yes" } }));
	start();
	for (long i = -5; i < 10; i++) {
		leaf(i, "yes");
		leaf(i, "yes, but");
	}
	collect();

	for (size_t i = 0; i < 4; i++)
		assert_int_equal(stats_of(i).hits, expected[i]);
	assert_int_equal(seen_count, 0);
}

static void *call_leaf(void *)
{
	leaf(0, NULL);
	return NULL;
}

static void slot_belongs_to_its_thread_and_probes_keep_their_order(void **)
{
	pthread_t thread;

	add(AT(middle, .fetch_count = 1, .fetches = { NUMBER(SLOT, .index = 7) }));
	add(AT(middle, .flags = KSTROBE_PROBE_UNRECORDED, .fetch_count = 1,
	       .fetches = { NUMBER(REGISTER, .index = ARG0, .flags = KSTROBE_FETCH_SAVE, .slot = 7) }));
	add(AT(leaf, .fetch_count = 1, .fetches = { NUMBER(SLOT, .index = 7) }));
	start();
	middle(41);
	middle(42);
	pthread_create(&thread, NULL, call_leaf, NULL);
	pthread_join(thread, NULL);
	collect();

	assert_int_equal(seen_count, 5);
	for (size_t i = 0; i < 5; i++)
		assert_int_equal(seen[i].numbers[0], ((uint64_t[]){ 0, 41, 41, 42, 0 })[i]);
}

static void place_within_a_function_gets_no_extra_frame(void **)
{
	add(AT(leaf, .flags = KSTROBE_PROBE_USER_STACK));
	add(AT(leaf, .flags = KSTROBE_PROBE_USER_STACK | KSTROBE_PROBE_IN_BODY));
	start();
	outer(0);
	collect();

	assert_int_equal(seen[1].sample.user_frames, seen[0].sample.user_frames - 1);
	assert_int_equal(seen[1].user[1], called_from[1]);
	assert_true(seen[0].sample.flags & ~seen[1].sample.flags & KSTROBE_SAMPLE_AT_ENTRY);
}

static void assert_all_accounted_for(uint64_t hits)
{
	struct kstrobe_stats stats = client_stats(&client, 0);

	assert_int_equal(client.read.weight, stats.kept.weight);
	assert_int_equal(stats.kept.weight + stats.lost[KSTROBE_LOSS_RING_FULL].weight, hits);
}

static void full_ring_loses_no_count(void **)
{
	add(AT(leaf, .fetch_count = 1, .fetches = { NUMBER(REGISTER, .index = ARG0) }));
	add(AT(leaf, .flags = KSTROBE_PROBE_SUM, .fetch_count = 1, .fetches = { NUMBER(REGISTER, .index = ARG0) }));
	start();
	for (long i = 0; i < 3000; i++)
		leaf(i, NULL);
	collect();

	assert_int_equal(stats_of(0).hits + stats_of(1).hits, 6000);
	assert_true(client_stats(&client, 0).lost[KSTROBE_LOSS_RING_FULL].weight > 0);
	assert_all_accounted_for(6000);
}

static void sums_that_make_way_keep_their_values(void **)
{
	uint64_t weights[1100] = {};

	add(AT(leaf, .flags = KSTROBE_PROBE_SUM, .fetch_count = 1, .fetches = { NUMBER(REGISTER, .index = ARG0) }));
	start();
	for (long i = 0; i < 1100; i++)
		for (long times = 0; times <= i % 3; times++)
			leaf(i, NULL);
	collect();

	for (size_t i = 0; i < seen_count; i++) {
		assert_in_range(seen[i].numbers[0], 0, 1099);
		weights[seen[i].numbers[0]] += seen[i].sample.weight;
	}
	for (long i = 0; i < 1100; i++)
		assert_int_equal(weights[i], i % 3 + 1);
}

static void over_its_budget_it_samples_with_weights(void **)
{
	client_close(&client);
	open_with_source(PROBES(.budget_ppm = 100));
	add(AT(sled, .flags = KSTROBE_PROBE_USER_STACK | KSTROBE_PROBE_MAY_SAMPLE));
	start();
	for (long i = 0; i < 3000; i++)
		sled();
	collect();

	assert_in_range(client.read.samples, 2, 1500);
	assert_int_equal(client.read.weight, 3000);
	assert_all_accounted_for(3000);
}

static void reader_that_lags_costs_records_and_no_weight(void **)
{
	client_close(&client);
	open_with_source(PROBES(.budget_ppm = KSTROBE_MAX_BUDGET_PPM));
	add(AT(leaf, .flags = KSTROBE_PROBE_MAY_SAMPLE, .fetch_count = 1,
	       .fetches = { STRING(REGISTER, 256, .index = ARG1) }));
	start();
	for (long i = 0; i < 3000; i++)
		leaf(i,
		     "a string that is long enough for three thousand records of it to be more than the ring can hold");
	collect();

	assert_true(client.read.samples < 3000);
	assert_int_equal(client.read.weight, 3000);
}

static void bad_probes_are_refused_and_change_nothing(void **)
{
	struct kstrobe_probe_stats stats = *ARGUMENT(probe_stats, .probe = 1);

	assert_refused(ioctl(client.fd, KSTROBE_IOC_ADD_SOURCE, PROBES()), ENOSPC);
	assert_refused(try_probe(AT(leaf, .source = 1)), EINVAL);
	assert_refused(try_probe(AT(leaf, .flags = KSTROBE_PROBE_PAIR)), EINVAL);
	assert_refused(try_probe(AT(leaf, .pid = INT32_MAX)), ESRCH);
	assert_refused(try_probe(ARGUMENT(probe, .type = KSTROBE_PROBE_USER, .fd = -1)), EBADF);
	assert_refused(try_probe(ARGUMENT(probe, .type = KSTROBE_PROBE_USER, .fd = client.fd)), EBADF);
	assert_refused(try_probe(ARGUMENT(probe, .type = KSTROBE_PROBE_USER, .fd = program, .offset = 1ULL << 40)),
		       EOPNOTSUPP);
	assert_int_equal(try_probe(AT(leaf)), 0);
	assert_refused(ioctl(client.fd, KSTROBE_IOC_PROBE_STATS, &stats), EINVAL);
	start();
	assert_refused(try_probe(AT(leaf)), EBUSY);
}

/* Not every kernel has userfaultfd, so it runs only as `device_user_probes stall`. */
static void pages_that_never_come_cost_a_hit_500_pauses(void **)
{
	char *page = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct uffdio_register range = { { (uintptr_t)page, PAGE_BYTES }, .mode = UFFDIO_REGISTER_MODE_MISSING };
	int faults = (int)syscall(SYS_userfaultfd, O_CLOEXEC);
	struct rusage before, after;

	assert_done(ioctl(faults, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }));
	assert_done(ioctl(faults, UFFDIO_REGISTER, &range));
	/* Each would pause 20 times. */
	for (int i = 0; i < 50; i++)
		add(AT(leaf, .fetch_count = 1, .fetches = { STRING(REGISTER, 8, .index = ARG1) }));
	start();
	getrusage(RUSAGE_SELF, &before);
	leaf(0, page);
	getrusage(RUSAGE_SELF, &after);
	collect();

	assert_int_equal(seen_count, 50);
	assert_string_equal(seen[0].text, "");
	assert_in_range(after.ru_nvcsw - before.ru_nvcsw, 21, 520);
}

int main(int argc, char **)
{
	const struct CMUnitTest stall[] = { CASE(pages_that_never_come_cost_a_hit_500_pauses) };
	const struct CMUnitTest cases[] = {
		CASE(every_call_is_counted),
		CASE(numbers_are_loaded_cut_and_extended),
		CASE(strings_are_cut_padded_and_read_in),
		CASE(only_hits_that_pass_every_test_count),
		CASE(slot_belongs_to_its_thread_and_probes_keep_their_order),
		CASE(place_within_a_function_gets_no_extra_frame),
		CASE(full_ring_loses_no_count),
		CASE(sums_that_make_way_keep_their_values),
		CASE(over_its_budget_it_samples_with_weights),
		CASE(reader_that_lags_costs_records_and_no_weight),
		CASE(bad_probes_are_refused_and_change_nothing),
	};

	if (argc > 1)
		return cmocka_run_group_tests(stall, open_program, NULL);
	if (getenv("HITS"))
		cmocka_set_test_filter("every_*");
	return cmocka_run_group_tests(cases, open_program, NULL);
}
