// SPDX-License-Identifier: GPL-2.0
/* Keys are dealt into buckets by the highest bits in which they differ, so no choice of keys takes over 13 rounds. */
#include "tools/collector/id_sort.h"

#include <string.h>

#define MAX_INSERTED	16
#define MAX_BUCKET_BITS 10

static void insertion_sort(struct id_slot *slots, gsize count)
{
	for (gsize i = 1; i < count; i++) {
		struct id_slot slot = slots[i];
		gsize at = i;

		for (; at && slots[at - 1].key > slot.key; at--)
			slots[at] = slots[at - 1];
		slots[at] = slot;
	}
}

static void bucket_sort(struct id_slot *slots, gsize count, struct id_slot *spare)
{
	guint bits = MIN(g_bit_storage(count), MAX_BUCKET_BITS), shift;
	guint32 places[(1 << MAX_BUCKET_BITS) + 1], mask = (1 << bits) - 1;
	guint64 differing = 0;

	for (gsize i = 1; i < count; i++)
		differing |= slots[i].key ^ slots->key;
	if (!differing)
		return;
	shift = MAX(g_bit_storage(differing), bits) - bits;

	memset(places, 0, (mask + 2) * sizeof(*places));
	for (gsize i = 0; i < count; i++)
		places[(slots[i].key >> shift & mask) + 1]++;
	for (guint32 bucket = 0; bucket < mask; bucket++)
		places[bucket + 1] += places[bucket];
	for (gsize i = 0; i < count; i++)
		spare[places[slots[i].key >> shift & mask]++] = slots[i];
	memcpy(slots, spare, count * sizeof(*slots));

	for (guint32 bucket = 0, first = 0; bucket <= mask; first = places[bucket++])
		if (places[bucket] - first > MAX_INSERTED)
			bucket_sort(slots + first, places[bucket] - first, spare);
}

/* What the buckets leave out of order lies close together. */
void id_sort(struct id_slot *slots, gsize count)
{
	g_autofree struct id_slot *spare = count > MAX_INSERTED ? g_new(struct id_slot, count) : NULL;

	if (spare)
		bucket_sort(slots, count, spare);
	insertion_sort(slots, count);
}
