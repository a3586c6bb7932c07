// SPDX-License-Identifier: GPL-2.0
/* The parts of the preloaded library that need no allocator. Their objects are built for a shared library alone. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <glib.h>

#include "tools/heap/blocks.c"	 // NOLINT(bugprone-suspicious-include)
#include "tools/heap/growth.c"	 // NOLINT(bugprone-suspicious-include)
#include "tools/heap/rate_cap.c" // NOLINT(bugprone-suspicious-include)
#include "tools/heap/sampler.c"	 // NOLINT(bugprone-suspicious-include)

#define PERIOD 4096

static size_t weigh(size_t size)
{
	return sampler_is_due(size) ? sampler_weigh(size) : 0;
}

/* As in a new process, but for the seed. */
static void use_period(const char *text)
{
	static guint64 seed;

	g_setenv(KSTROBE_HEAP_PERIOD_VARIABLE, text, TRUE);
	process_period = read_period();
	begin_anew();
	begin();
	thread.random = ++seed * 0x9e3779b97f4a7c15ULL;
	in_use_bytes = record_bytes = credit_bytes = paid_ns = 0;
}

static size_t allocate(size_t size, gboolean stays)
{
	size_t weight = weigh(size);

	growth_add(weight, PERIOD);
	if (!stays)
		growth_remove(weight);
	return weight;
}

static void weights_stay_within_a_stretch_for_each_stream_of_the_bytes(void **state G_GNUC_UNUSED)
{
	g_autoptr(GRand) dice = g_rand_new_with_seed(8);
	gint64 excess = 0;

	use_period(G_STRINGIFY(PERIOD));
	for (guint i = 0; i < 200000; i++) {
		size_t size = g_rand_int_range(dice, 0, 1 << g_rand_int_range(dice, 1, 15)), weight = weigh(size);

		if (size >= PERIOD)
			assert_int_equal(weight, size);
		excess += (gint64)weight - (gint64)size;
		assert_true(ABS(excess) < SIZE_STREAMS * PERIOD / 4);
	}
}

/* The samples themselves change the stretches here, again and again. */
static void each_part_of_a_growing_heap_has_its_size_on_average(void **state G_GNUC_UNUSED)
{
	const size_t runs = 20000, blocks = 20, sizes[] = { 40, 100 };
	size_t sums[8] = {};

	for (size_t run = 0; run < runs; run++) {
		use_period(G_STRINGIFY(PERIOD));
		for (size_t part = 0; part < G_N_ELEMENTS(sums); part++)
			for (size_t i = 0; i < blocks; i++)
				sums[part] += allocate(sizes[i % 2], part % 3 == 0);
	}
	for (size_t part = 0; part < G_N_ELEMENTS(sums); part++)
		assert_in_range(sums[part] / runs, 1400 * 96 / 100, 1400 * 104 / 100);
}

static size_t count_samples(size_t periods, gboolean stay)
{
	size_t samples = 0;

	for (size_t i = 0; i < periods * PERIOD / 32; i++)
		samples += allocate(32, stay) != 0;
	return samples;
}

static void only_growth_of_a_small_heap_is_sampled_densely(void **state G_GNUC_UNUSED)
{
	const size_t slack = 2 * (size_t)DENSITY * MAX_CREDIT_PERIODS;

	use_period(G_STRINGIFY(PERIOD));
	assert_in_range(count_samples(100, TRUE), 100 * DENSITY - slack, 100 * DENSITY + 1);
	assert_in_range(count_samples(1000, FALSE), 999, 1000 + slack);
	count_samples(LARGE_HEAP_PERIODS, TRUE);
	assert_in_range(count_samples(1000, TRUE), 999, 1001);
}

/* Half of a heap's bytes stay, by their size. With one stream for both, some run would be off by a tenth. */
static void sizes_with_different_fates_do_not_disturb_each_other(void **state G_GNUC_UNUSED)
{
	for (guint run = 0; run < 50; run++) {
		size_t sum = 0;

		use_period(G_STRINGIFY(PERIOD));
		for (size_t i = 0; i < 100 * PERIOD / 128; i++) {
			sum += weigh(128);
			weigh(129);
		}
		assert_int_equal(sum, 100 * PERIOD);
	}
}

static void samples_that_come_too_fast_are_fewer_and_weigh_more(void **state G_GNUC_UNUSED)
{
	const guint64 seconds = 10, count = 1000000 * seconds, size = 1 << 20;
	guint64 samples = 0, sum = 0;

	use_period(G_STRINGIFY(PERIOD));
	for (guint64 i = 0; i < count; i++) {
		size_t weight = rate_cap_apply(size, 1000 * i);

		if (i < KSTROBE_HEAP_BURST)
			assert_int_equal(weight, size);
		samples += weight != 0;
		sum += weight;
	}
	assert_in_range(samples, seconds * KSTROBE_HEAP_MAX_RATE_HZ,
			seconds * KSTROBE_HEAP_MAX_RATE_HZ + 2 * (guint64)KSTROBE_HEAP_BURST);
	assert_in_range(sum, count * size * 97 / 100, count * size * 103 / 100);
	assert_int_equal(rate_cap_apply(size << 20, 1000 * count), size << 20);
	assert_int_equal(rate_cap_apply(1, 1000 * count + 1000000000), 1);
}

/* A fixed period would pick the same one of the two each time. */
static void allocations_that_repeat_with_the_period_get_their_shares(void **state G_GNUC_UNUSED)
{
	const size_t rounds = 100000;
	size_t small = 0;

	use_period(G_STRINGIFY(PERIOD));
	for (size_t i = 0; i < rounds; i++) {
		small += weigh(PERIOD / 4);
		for (size_t j = 0; j < 3; j++)
			weigh(PERIOD / 4);
	}
	assert_in_range(small, rounds * PERIOD / 4 * 96 / 100, rounds * PERIOD / 4 * 104 / 100);
}

static void impossible_size_does_not_stop_the_sampling(void **state G_GNUC_UNUSED)
{
	size_t sum = 0;

	use_period(G_STRINGIFY(PERIOD));
	weigh(SIZE_MAX);
	weigh(SIZE_MAX / 2 + 5);
	for (guint i = 0; i < PERIOD; i++)
		sum += weigh(1);
	assert_int_equal(sum, PERIOD);
}

static void period_that_is_no_number_is_the_default(void **state G_GNUC_UNUSED)
{
	const char *const texts[] = { "", "0", "-5", "64k", " 7", "99999999999999999999999" };

	for (gsize i = 0; i < G_N_ELEMENTS(texts); i++) {
		use_period(texts[i]);
		assert_int_equal(read_period(), KSTROBE_HEAP_DEFAULT_PERIOD);
	}
}

static void child_keeps_the_period_when_the_environment_is_cleared(void **state G_GNUC_UNUSED)
{
	use_period(G_STRINGIFY(PERIOD));
	g_unsetenv(KSTROBE_HEAP_PERIOD_VARIABLE);
	begin_anew();
	weigh(1);
	assert_int_equal(sampler_period(), PERIOD);
}

static void each_block_that_was_added_is_removed_once(void **state G_GNUC_UNUSED)
{
	const gsize count = 600000;
	g_autofree bool *is_added = g_new(bool, count);
	gsize added = 0, note;

	for (gsize i = 0; i < count; i++)
		added += is_added[i] = blocks_add(GSIZE_TO_POINTER(0x7f0000001000 + 48 * i), i);
	assert_in_range(added, count / 2, G_N_ELEMENTS(slots) * G_N_ELEMENTS(*slots));

	for (gsize i = 0; i < count; i++) {
		const void *block = GSIZE_TO_POINTER(0x7f0000001000 + 48 * i);

		assert_int_equal(blocks_may_have(block) && blocks_remove(block, &note), is_added[i]);
		assert_true(!is_added[i] || note == i);
		assert_false(blocks_remove(block, &note));
	}
	assert_false(blocks_remove(NULL, &note));
	for (gsize i = 0; i < G_N_ELEMENTS(blocks_taken); i++)
		assert_int_equal(blocks_taken[i], 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(weights_stay_within_a_stretch_for_each_stream_of_the_bytes),
		cmocka_unit_test(each_part_of_a_growing_heap_has_its_size_on_average),
		cmocka_unit_test(only_growth_of_a_small_heap_is_sampled_densely),
		cmocka_unit_test(sizes_with_different_fates_do_not_disturb_each_other),
		cmocka_unit_test(samples_that_come_too_fast_are_fewer_and_weigh_more),
		cmocka_unit_test(allocations_that_repeat_with_the_period_get_their_shares),
		cmocka_unit_test(impossible_size_does_not_stop_the_sampling),
		cmocka_unit_test(period_that_is_no_number_is_the_default),
		cmocka_unit_test(child_keeps_the_period_when_the_environment_is_cleared),
		cmocka_unit_test(each_block_that_was_added_is_removed_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
