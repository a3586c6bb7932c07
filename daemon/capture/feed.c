// SPDX-License-Identifier: GPL-2.0
#include "daemon/capture/feed.h"

/* The array is a binary heap, with the feed whose next record is earliest on top. */
static void sift_down(struct feed **heap, guint count, guint at)
{
	struct feed *feed = heap[at];

	for (guint child; (child = 2 * at + 1) < count; at = child) {
		if (child + 1 < count && heap[child + 1]->next_ns < heap[child]->next_ns)
			child++;
		if (heap[child]->next_ns >= feed->next_ns)
			break;
		heap[at] = heap[child];
	}
	heap[at] = feed;
}

void feeds_drain(GPtrArray *feeds, guint64 limit_ns)
{
	struct feed **heap = (struct feed **)feeds->pdata;
	guint count = feeds->len;

	for (guint i = 0; i < count; i++)
		heap[i]->next_ns = heap[i]->drain(heap[i], 0);
	for (guint i = count / 2; i-- > 0;)
		sift_down(heap, count, i);

	while (count && heap[0]->next_ns <= limit_ns) {
		guint64 turn_ns = limit_ns;

		for (guint i = 1; i < MIN(count, 3); i++)
			turn_ns = MIN(turn_ns, heap[i]->next_ns);
		heap[0]->next_ns = heap[0]->drain(heap[0], turn_ns);
		sift_down(heap, count, 0);
	}
}
