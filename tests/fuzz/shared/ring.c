// SPDX-License-Identifier: GPL-2.0
#include "tests/fuzz/shared/ring.h"

#include "daemon/capture/module_ring.h"
#include "tests/fuzz/shared/processes.h"

/* Both pass on a copy of the record, so that ASan sees a read past its end. */

static void on_sample(void *data, const struct kstrobe_sample *sample, guint cpu G_GNUC_UNUSED)
{
	const struct fuzz_reader *reader = data;
	g_autofree struct kstrobe_sample *copy = g_memdup2(sample, sample->record.size);

	copy->task.pid = fuzz_pid(sample->task.pid);
	copy->task.tid = fuzz_pid(sample->task.tid);
	reader->sample(copy, &reader->handlers);
}

static void on_record(void *data, const struct kstrobe_record *record)
{
	const struct fuzz_reader *reader = data;
	g_autofree struct kstrobe_record *copy = g_memdup2(record, record->size);

	reader->handlers.record(reader->handlers.data, copy);
	if (record->type == FUZZ_RECORD_PAUSE)
		reader->pause(record->source);
}

void fuzz_ring_drain(const guint8 *bytes, gsize size, struct fuzz_reader reader)
{
	g_autofree guint8 *data = g_memdup2(bytes, size);
	struct kstrobe_ring_control control = { .head = size };
	struct module_ring ring = { .control = &control,
				    .data = data,
				    .bytes = 1U << g_bit_storage(size),
				    .source_count = reader.source_count,
				    .handlers = { on_sample, on_record, &reader } };

	module_ring_drain(&ring.feed, FEED_EMPTY - 1);
	g_assert_true(control.tail <= size && control.tail % 8 == 0);
}

const guint64 *fuzz_hit_numbers(const struct kstrobe_probe_hit *hit, guint count)
{
	return hit->section.size >= sizeof(*hit) + count * sizeof(guint64) ? (const guint64 *)(hit + 1) : NULL;
}
