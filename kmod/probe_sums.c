// SPDX-License-Identifier: GPL-2.0
#include "probe_sums.h"

struct probe_sum *sums_search(struct probe_sum *first, u32 probe, const u64 *values, u32 words)
{
	struct probe_sum *least = first;

	for (struct probe_sum *sum = first; sum < first + SUMS_REACH; sum++) {
		if (sum_is_of(sum, probe, values, words))
			return sum;
		if (sum->weight < least->weight)
			least = sum;
	}
	return least;
}
