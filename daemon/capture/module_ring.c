// SPDX-License-Identifier: GPL-2.0
#include "daemon/capture/module_ring.h"

static gboolean has_own_section(const struct kstrobe_sample *sample)
{
	for (const struct kstrobe_section *section = NULL; (section = sample_next_section(sample, section));)
		if (section->type >= SECTION_FIRST_OWN)
			return TRUE;
	return FALSE;
}

static gboolean is_sample(const struct module_ring *ring, const struct kstrobe_record *record)
{
	const struct kstrobe_sample *sample = (const struct kstrobe_sample *)record;

	return record->type == KSTROBE_RECORD_SAMPLE && record->source < ring->source_count &&
	       record->size >= sizeof(*sample) &&
	       record->size >= sizeof(*sample) + (sample->kernel_frames + sample->user_frames) * sizeof(guint64) &&
	       (!sample_has_sections(sample) || !has_own_section(sample));
}

guint64 module_ring_drain(struct feed *feed, guint64 limit_ns)
{
	struct module_ring *ring = (struct module_ring *)feed;
	/* Pairs with the release in the module's publish(). */
	guint64 head = __atomic_load_n(&ring->control->head, __ATOMIC_ACQUIRE);
	guint64 next_ns = FEED_EMPTY;
	guint64 tail = ring->tail;

	/* The control page is writable. The module's next record repairs a head that cannot be right. */
	if (head - tail > ring->bytes)
		head = tail;

	while (head - tail >= sizeof(struct kstrobe_record)) {
		const struct kstrobe_record *record = (const void *)(ring->data + (tail & (ring->bytes - 1)));

		if (record->size < sizeof(*record) || record->size % 8 || record->size > head - tail)
			break;
		if (record->time_ns > limit_ns) {
			next_ns = record->time_ns;
			break;
		}
		if (is_sample(ring, record))
			ring->handlers.sample(ring->handlers.data, (const struct kstrobe_sample *)record, ring->cpu);
		else if (record->type != KSTROBE_RECORD_SAMPLE)
			ring->handlers.record(ring->handlers.data, record);
		tail += record->size;
	}

	ring->tail = tail;
	/* We are done with the bytes before the module may reuse them. Pairs with the acquire in its read_tail(). */
	__atomic_store_n(&ring->control->tail, tail, __ATOMIC_RELEASE);
	return next_ns;
}
