// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>
#include <linux/mman.h>
#include <linux/prandom.h>

#include "request.c"

#define AREA_BYTES (2 * PAGE_SIZE)

#define EXPECT_CHECK(result, command, member, ...) \
	KUNIT_EXPECT_EQ(test, request_check(command, &(union request){ .member = { __VA_ARGS__ } }), result)
#define EXPECT_CONFIG(result, ...) EXPECT_CHECK(result, KSTROBE_IOC_CONFIGURE, config, __VA_ARGS__)
#define EXPECT_FILTER(result, ...) EXPECT_CHECK(result, KSTROBE_IOC_ADD_FILTER, filter, __VA_ARGS__)
#define EXPECT_SOURCE(result, kind, ...) \
	EXPECT_CHECK(result, KSTROBE_IOC_ADD_SOURCE, source, .type = KSTROBE_SOURCE_##kind, __VA_ARGS__)
#define EXPECT_EVENT(result, kind, config) \
	EXPECT_SOURCE(result, COUNTER, .period = 1, .event_type = PERF_TYPE_##kind, .event_config = (config))

static void zeros_become_defaults(struct kunit *test)
{
	union request request = { .config = {} };

	KUNIT_ASSERT_EQ(test, request_check(KSTROBE_IOC_CONFIGURE, &request), 0);
	KUNIT_EXPECT_EQ(test, request.config.ring_bytes, KSTROBE_DEFAULT_RING_BYTES);
	KUNIT_EXPECT_EQ(test, request.config.user_frames, KSTROBE_DEFAULT_USER_FRAMES);

	request.source = (struct kstrobe_source){ .type = KSTROBE_SOURCE_TIMER, .frequency_hz = 99 };
	KUNIT_ASSERT_EQ(test, request_check(KSTROBE_IOC_ADD_SOURCE, &request), 0);
	KUNIT_EXPECT_EQ(test, request.source.budget_ppm, KSTROBE_DEFAULT_BUDGET_PPM);
}

static void ring_and_depth_at_their_limits(struct kunit *test)
{
	EXPECT_CONFIG(0, .ring_bytes = KSTROBE_MIN_RING_BYTES);
	EXPECT_CONFIG(0, .ring_bytes = KSTROBE_MAX_RING_BYTES);
	EXPECT_CONFIG(-EINVAL, .ring_bytes = KSTROBE_MIN_RING_BYTES / 2);
	EXPECT_CONFIG(-EINVAL, .ring_bytes = KSTROBE_MAX_RING_BYTES * 2);
	EXPECT_CONFIG(-EINVAL, .ring_bytes = KSTROBE_MIN_RING_BYTES * 3);

	EXPECT_CONFIG(0, .user_frames = KSTROBE_MAX_USER_FRAMES);
	EXPECT_CONFIG(-EINVAL, .user_frames = KSTROBE_MAX_USER_FRAMES + 1);
	EXPECT_CONFIG(-EINVAL, .user_frames = U32_MAX);
	EXPECT_CONFIG(-EINVAL, .user_frames = KSTROBE_MAX_USER_FRAMES, .ring_bytes = KSTROBE_MIN_RING_BYTES);
	EXPECT_CONFIG(-EINVAL, .flags = KSTROBE_CONFIG_COPY_STACK, .ring_bytes = 2 * KSTROBE_MAX_STACK_BYTES);
}

static void branch_records_are_of_a_pmu_in_user_mode(struct kunit *test)
{
	const u32 flags = KSTROBE_SOURCE_BRANCHES | KSTROBE_SOURCE_EXCLUDE_KERNEL;

	EXPECT_SOURCE(0, COUNTER, .frequency_hz = 99, .flags = flags);
	EXPECT_SOURCE(-EINVAL, COUNTER, .frequency_hz = 99, .flags = KSTROBE_SOURCE_BRANCHES);
	EXPECT_SOURCE(-EINVAL, COUNTER, .frequency_hz = 99, .flags = flags, .event_type = PERF_TYPE_SOFTWARE,
		      .event_config = PERF_COUNT_SW_PAGE_FAULTS);
	EXPECT_SOURCE(-EINVAL, TIMER, .frequency_hz = 99, .flags = flags);
}

static void rates_at_their_limits(struct kunit *test)
{
	EXPECT_SOURCE(-EINVAL, TIMER, .period = 0);
	EXPECT_SOURCE(-EINVAL, TIMER, .period = NSEC_PER_MSEC, .frequency_hz = 1000);
	EXPECT_SOURCE(0, TIMER, .frequency_hz = KSTROBE_MAX_FREQUENCY_HZ);
	EXPECT_SOURCE(-EINVAL, TIMER, .frequency_hz = KSTROBE_MAX_FREQUENCY_HZ + 1);
	EXPECT_SOURCE(0, TIMER, .period = NSEC_PER_SEC / KSTROBE_MAX_FREQUENCY_HZ);
	EXPECT_SOURCE(-EINVAL, TIMER, .period = NSEC_PER_SEC / KSTROBE_MAX_FREQUENCY_HZ - 1);
	EXPECT_SOURCE(0, SWITCH, .period = KSTROBE_MAX_PERIOD);
	EXPECT_SOURCE(-EINVAL, SWITCH, .period = KSTROBE_MAX_PERIOD + 1);
	EXPECT_SOURCE(0, SWITCH, .period = 1, .budget_ppm = KSTROBE_MAX_BUDGET_PPM);
	EXPECT_SOURCE(-EINVAL, SWITCH, .period = 1, .budget_ppm = KSTROBE_MAX_BUDGET_PPM + 1);
}

static void unknown_flags_and_types(struct kunit *test)
{
	for (u32 flag = 1; flag; flag <<= 1) {
		EXPECT_CONFIG(flag <= KSTROBE_CONFIG_HOLD_PROGRAMS ? 0 : -EINVAL, .flags = flag);
		EXPECT_CHECK(flag == KSTROBE_PROGRAM_MOUNT ? 0 : -EINVAL, KSTROBE_IOC_OPEN_PROGRAM, program,
			     .flags = flag);
		EXPECT_CHECK(flag <= KSTROBE_PYTHON_CFRAMES ? 0 : -EINVAL, KSTROBE_IOC_ADD_PYTHON, python, .id = 1,
			     .flags = flag);
		EXPECT_FILTER(-EINVAL, .type = KSTROBE_FILTER_PROCESS, .value = 1, .flags = flag);
		EXPECT_SOURCE(flag <= KSTROBE_SOURCE_EXCLUDE_IDLE ? 0 : -EINVAL, TIMER, .frequency_hz = 1,
			      .flags = flag);
		EXPECT_SOURCE(flag == KSTROBE_SOURCE_ONLY_FUTEXES ? 0 : -EINVAL, WAIT, .frequency_hz = 1,
			      .flags = flag);
		EXPECT_CHECK(flag == KSTROBE_LABELS_BY_PROGRAM ? 0 : -EINVAL, KSTROBE_IOC_ADD_LABELS, labels, .id = 1,
			     .flags = flag);
		EXPECT_CHECK(flag == KSTROBE_FLUSH_LAST ? 0 : -EINVAL, KSTROBE_IOC_FLUSH, flush, .flags = flag);
	}

	EXPECT_CHECK(-EINVAL, KSTROBE_IOC_ADD_LABELS, labels, .id = 1, .format = KSTROBE_LABELS_FORMATS);
	EXPECT_CHECK(-EINVAL, KSTROBE_IOC_ADD_LABELS, labels, .id = 1, .access = KSTROBE_TLS_MODULE + 1);
	EXPECT_CHECK(-EINVAL, KSTROBE_IOC_HELLO, hello, .api_major = KSTROBE_API_MAJOR, .reserved = 1);
	EXPECT_CHECK(-EINVAL, KSTROBE_IOC_PROBE_STATS, probe_stats, .reserved = 1);
	EXPECT_CHECK(-EINVAL, KSTROBE_IOC_ADD_SOURCE, source, .type = 0, .period = 1);
	EXPECT_CHECK(-EINVAL, KSTROBE_IOC_ADD_SOURCE, source, .type = KSTROBE_SOURCE_PROBE + 1, .period = 1);
	EXPECT_FILTER(-EINVAL, .type = 0, .value = 1);
	EXPECT_FILTER(-EINVAL, .type = KSTROBE_FILTER_CGROUP + 1, .value = 1);
	EXPECT_CHECK(-ENOTTY, _IO(KSTROBE_IOC_MAGIC, 99), config, .size = 16);
}

static void sources_and_filters_that_could_select_nothing(struct kunit *test)
{
	EXPECT_SOURCE(-EINVAL, TIMER, .frequency_hz = 1,
		      .flags = KSTROBE_SOURCE_EXCLUDE_USER | KSTROBE_SOURCE_EXCLUDE_KERNEL);
	EXPECT_SOURCE(-EINVAL, SWITCH, .period = 1, .flags = KSTROBE_SOURCE_EXCLUDE_KERNEL);
	EXPECT_FILTER(-EINVAL, .type = KSTROBE_FILTER_PROCESS, .value = 0);
	EXPECT_FILTER(-EINVAL, .type = KSTROBE_FILTER_PROCESS, .value = -1);
}

static void only_listed_events_reach_perf(struct kunit *test)
{
	EXPECT_EVENT(0, HARDWARE, PERF_COUNT_HW_INSTRUCTIONS);
	EXPECT_EVENT(0, HW_CACHE, PERF_COUNT_HW_CACHE_LL | PERF_COUNT_HW_CACHE_RESULT_MISS << 16);
	EXPECT_EVENT(0, RAW, 0x1c2);
	EXPECT_EVENT(0, SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS);

	EXPECT_EVENT(-EINVAL, HARDWARE, PERF_COUNT_HW_MAX);
	EXPECT_EVENT(-EINVAL, HARDWARE, (u64)PERF_TYPE_TRACEPOINT << PERF_PMU_TYPE_SHIFT);
	EXPECT_EVENT(-EINVAL, HW_CACHE, (u64)PERF_TYPE_TRACEPOINT << PERF_PMU_TYPE_SHIFT);
	EXPECT_EVENT(-EINVAL, SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
	EXPECT_EVENT(-EINVAL, SOFTWARE, PERF_COUNT_SW_TASK_CLOCK);
	EXPECT_EVENT(-EINVAL, SOFTWARE, PERF_COUNT_SW_BPF_OUTPUT);
	EXPECT_EVENT(-EINVAL, TRACEPOINT, 1);
	EXPECT_EVENT(-EINVAL, BREAKPOINT, 0);
	EXPECT_EVENT(-EINVAL, MAX, 0);
	EXPECT_SOURCE(-EINVAL, TIMER, .frequency_hz = 1, .event_config = 1);
	EXPECT_SOURCE(0, COUNT, .event_type = PERF_TYPE_SOFTWARE, .event_config = PERF_COUNT_SW_TASK_CLOCK);
	EXPECT_SOURCE(-EINVAL, COUNT, .event_type = PERF_TYPE_SOFTWARE, .event_config = PERF_COUNT_SW_CGROUP_SWITCHES);
	EXPECT_SOURCE(-EINVAL, COUNT, .event_type = PERF_TYPE_TRACEPOINT);
	EXPECT_SOURCE(-EINVAL, COUNT, .period = 1);
	EXPECT_SOURCE(-EINVAL, SWITCH, .period = 1, .event_type = 1);
}

/* Mostly small, often zero, and now and then anything */
static u64 random_field(struct rnd_state *random)
{
	u64 value = (u64)prandom_u32_state(random) << 32 | prandom_u32_state(random);
	u32 choice = prandom_u32_state(random) % 8;

	return choice < 4 ? 0 : choice < 7 ? value % 4 : value >> value % 64;
}

/* The type indexes a table, and the rate is a divisor. */
static void accepted_source_is_safe_to_use(struct kunit *test)
{
	struct rnd_state random;
	u32 accepted = 0;

	prandom_seed_state(&random, 3);
	for (int round = 0; round < 20000; round++) {
		union request request;
		struct kstrobe_source *source = &request.source;

		source->type = random_field(&random);
		source->flags = random_field(&random);
		source->budget_ppm = random_field(&random);
		source->period = random_field(&random);
		source->frequency_hz = random_field(&random);
		source->event_type = random_field(&random);
		source->event_config = random_field(&random);
		if (request_check(KSTROBE_IOC_ADD_SOURCE, &request))
			continue;

		accepted++;
		KUNIT_ASSERT_TRUE(test, source->type >= KSTROBE_SOURCE_TIMER && source->type <= KSTROBE_SOURCE_COUNT);
		if (source->type != KSTROBE_SOURCE_COUNT)
			KUNIT_ASSERT_TRUE(test, source->period || NSEC_PER_SEC / source->frequency_hz);
		KUNIT_ASSERT_TRUE(test, source->budget_ppm && source->budget_ppm < 1000000);
		KUNIT_ASSERT_GT(test, (s64)(source->period << BUDGET_MAX_SHIFT), -1);
	}
	KUNIT_EXPECT_GT(test, accepted, 500);
}

static u8 __user *map_area(struct kunit *test)
{
	unsigned long area =
		kunit_vm_mmap(test, NULL, 0, AREA_BYTES, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | MAP_PRIVATE, 0);

	KUNIT_ASSERT_TRUE(test, area && !IS_ERR_VALUE(area));
	return (u8 __user *)area;
}

static int read_config(struct kunit *test, u8 __user *from, u32 size)
{
	union request request;

	KUNIT_ASSERT_EQ(test, put_user(size, (u32 __user *)from), 0);
	return request_read(KSTROBE_IOC_CONFIGURE, &request, from);
}

static void size_may_grow_but_not_shrink(struct kunit *test)
{
	const u32 size = sizeof(struct kstrobe_config);
	u8 __user *area = map_area(test);

	KUNIT_EXPECT_EQ(test, read_config(test, area, 0), -EINVAL);
	KUNIT_EXPECT_EQ(test, read_config(test, area, size - 1), -EINVAL);
	KUNIT_EXPECT_EQ(test, read_config(test, area, size), 0);
	KUNIT_EXPECT_EQ(test, read_config(test, area, KSTROBE_MAX_ARGUMENT_BYTES), 0);
	KUNIT_EXPECT_EQ(test, read_config(test, area, KSTROBE_MAX_ARGUMENT_BYTES + 1), -E2BIG);

	KUNIT_ASSERT_EQ(test, put_user(1, area + size + 8), 0);
	KUNIT_EXPECT_EQ(test, read_config(test, area, size + 8), 0);
	KUNIT_EXPECT_EQ(test, read_config(test, area, size + 9), -E2BIG);
}

/* These never change. */
static void sizes_of_the_first_release_are_enough(struct kunit *test)
{
	static const u32 by_number[] = { 64, 16, 40, 16, 0, 0, 176, 16, 16, 72, 32, 8, 1264, 32, 24 };

	for (const struct shape *shape = shapes; shape < shapes + ARRAY_SIZE(by_number); shape++)
		KUNIT_EXPECT_EQ(test, shape->least_size, by_number[_IOC_NR(shape->command)]);
}

static void argument_must_lie_in_user_memory(struct kunit *test)
{
	union request request = { .size = sizeof(struct kstrobe_config) };
	u8 __user *end = map_area(test) + AREA_BYTES;

	KUNIT_EXPECT_EQ(test, request_read(KSTROBE_IOC_CONFIGURE, &request, NULL), -EFAULT);
	KUNIT_EXPECT_EQ(test, request_read(KSTROBE_IOC_CONFIGURE, &request, (__force void __user *)&request), -EFAULT);
	KUNIT_EXPECT_EQ(test, read_config(test, end - 8, sizeof(struct kstrobe_config)), -EFAULT);
	KUNIT_EXPECT_EQ(test, request_read(KSTROBE_IOC_START, &request, NULL), 0);
}

static void answer_holds_its_own_struct_and_no_more(struct kunit *test)
{
	const u32 size = sizeof(struct kstrobe_cpu_state);
	u8 __user *area = map_area(test);
	union request request;

	memset(&request, 0xff, sizeof(request));
	KUNIT_ASSERT_EQ(test, request_answer(KSTROBE_IOC_CONFIGURE, &request, area), 0);
	KUNIT_EXPECT_EQ(test, check_zeroed_user(area, AREA_BYTES), 1);

	/* As an older caller's, once the argument has grown. */
	request.size = size / 2;
	KUNIT_ASSERT_EQ(test, request_answer(KSTROBE_IOC_CPU_STATE, &request, area), 0);
	KUNIT_EXPECT_EQ(test, check_zeroed_user(area + size / 2, size), 1);

	request.size = 2 * size;
	KUNIT_ASSERT_EQ(test, request_answer(KSTROBE_IOC_CPU_STATE, &request, area), 0);
	KUNIT_EXPECT_EQ(test, check_zeroed_user(area + size - 1, 1), 0);
	KUNIT_EXPECT_EQ(test, check_zeroed_user(area + size, AREA_BYTES - size), 1);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(zeros_become_defaults),
	KUNIT_CASE(ring_and_depth_at_their_limits),
	KUNIT_CASE(rates_at_their_limits),
	KUNIT_CASE(branch_records_are_of_a_pmu_in_user_mode),
	KUNIT_CASE(unknown_flags_and_types),
	KUNIT_CASE(sources_and_filters_that_could_select_nothing),
	KUNIT_CASE(only_listed_events_reach_perf),
	KUNIT_CASE(accepted_source_is_safe_to_use),
	KUNIT_CASE(size_may_grow_but_not_shrink),
	KUNIT_CASE(sizes_of_the_first_release_are_enough),
	KUNIT_CASE(argument_must_lie_in_user_memory),
	KUNIT_CASE(answer_holds_its_own_struct_and_no_more),
	{},
};

static struct kunit_suite suite = { .name = "request", .test_cases = cases };
kunit_test_suite(suite);
