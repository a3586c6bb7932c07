// SPDX-License-Identifier: GPL-2.0
/* The parts of the preloaded library that need no allocator. Their objects are built for a shared library alone. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <glib.h>

#include "tools/heap/blocks.c"	// NOLINT(bugprone-suspicious-include)
#include "tools/heap/sampler.c" // NOLINT(bugprone-suspicious-include)

#define PERIOD 4096

static size_t weigh(size_t size)
{
	return sampler_is_due(size) ? sampler_weigh(size) : 0;
}

static void use_period(const char *text)
{
	g_setenv(KSTROBE_HEAP_PERIOD_VARIABLE, text, TRUE);
	begin_anew();
}

static void weights_stay_within_a_period_of_the_bytes(void **state G_GNUC_UNUSED)
{
	g_autoptr(GRand) dice = g_rand_new_with_seed(8);
	gint64 excess = 0;

	use_period(G_STRINGIFY(PERIOD));
	for (guint i = 0; i < 200000; i++) {
		size_t size = g_rand_int_range(dice, 0, 1 << g_rand_int_range(dice, 1, 15)), weight = weigh(size);

		if (size >= PERIOD)
			assert_int_equal(weight, size);
		excess += (gint64)weight - (gint64)size;
		assert_true(ABS(excess) < PERIOD);
	}
}

/* A fixed period would pick the same one of the two each time. */
static void allocations_that_repeat_with_the_period_get_their_shares(void **state G_GNUC_UNUSED)
{
	const size_t rounds = 100000;
	size_t small = 0;

	use_period(G_STRINGIFY(PERIOD));
	for (size_t i = 0; i < rounds; i++) {
		small += weigh(PERIOD / 4);
		weigh(PERIOD - PERIOD / 4);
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

static void each_block_that_was_added_is_removed_once(void **state G_GNUC_UNUSED)
{
	const gsize count = 600000;
	g_autofree bool *is_added = g_new(bool, count);
	gsize added = 0;

	for (gsize i = 0; i < count; i++)
		added += is_added[i] = blocks_add(GSIZE_TO_POINTER(0x7f0000001000 + 48 * i));
	assert_in_range(added, count / 2, G_N_ELEMENTS(slots) * G_N_ELEMENTS(*slots));

	for (gsize i = 0; i < count; i++) {
		const void *block = GSIZE_TO_POINTER(0x7f0000001000 + 48 * i);

		assert_int_equal(blocks_may_have(block) && blocks_remove(block), is_added[i]);
		assert_false(blocks_remove(block));
	}
	assert_false(blocks_remove(NULL));
	for (gsize i = 0; i < G_N_ELEMENTS(blocks_counts); i++)
		assert_int_equal(blocks_counts[i], 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(weights_stay_within_a_period_of_the_bytes),
		cmocka_unit_test(allocations_that_repeat_with_the_period_get_their_shares),
		cmocka_unit_test(impossible_size_does_not_stop_the_sampling),
		cmocka_unit_test(period_that_is_no_number_is_the_default),
		cmocka_unit_test(each_block_that_was_added_is_removed_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
