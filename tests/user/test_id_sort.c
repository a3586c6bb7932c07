// SPDX-License-Identifier: GPL-2.0
/* The collector's sort, against GLib's, which is stable too. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "tools/collector/id_sort.h"

static int compare_keys(const void *a, const void *b)
{
	guint64 first = ((const struct id_slot *)a)->key, second = ((const struct id_slot *)b)->key;

	return (first > second) - (first < second);
}

/* Keys are spread evenly, or differ in few bits, or have all sizes. */
static void keys_of_any_spread_are_sorted_and_equal_ones_keep_their_order(void **state G_GNUC_UNUSED)
{
	const guint64 masks[] = { G_MAXUINT64, 0, 1, 0xffff, 0x8000000100000001, 0xff00000000000fff };
	g_autoptr(GRand) dice = g_rand_new_with_seed(1);

	for (guint round = 0; round < 240; round++) {
		guint count = g_rand_int_range(dice, 1, 2 << g_rand_int_range(dice, 0, 12));
		g_autoptr(GArray) expected = g_array_new(FALSE, FALSE, sizeof(struct id_slot));
		g_autofree struct id_slot *slots = g_new(struct id_slot, count);

		for (guint i = 0; i < count; i++) {
			guint64 key = (guint64)g_rand_int(dice) << 32;

			key = (key | g_rand_int(dice)) & masks[round / 2 % G_N_ELEMENTS(masks)];
			slots[i] = (struct id_slot){ round % 2 ? key >> g_rand_int_range(dice, 0, 64) : key, i };
		}
		g_array_sort(g_array_append_vals(expected, slots, count), compare_keys);
		id_sort(slots, count);
		assert_memory_equal(slots, expected->data, count * sizeof(*slots));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(keys_of_any_spread_are_sorted_and_equal_ones_keep_their_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
