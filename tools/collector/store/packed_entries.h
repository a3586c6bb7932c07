/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A row's entries as varints, for SQLite. Labels and stacks are the small numbers that it gives to words.
 *
 *   row    the usual weight of a sample, then runs
 *   run    labels, a count, then that many entries
 *   entry  its stack less the one before, in zigzag;
 *          twice its samples, plus 1 if its weight is not the usual and follows
 */
#pragma once

#include "tools/collector/store/store.h"

GBytes *packed_entries_write(const GArray *entries);

struct packed_reader {
	const guint8 *at, *end;
	guint64 usual_weight, left_in_run;
	struct store_entry entry;
};

/* Damaged bytes give wrong numbers, and are never read past. */
static inline guint64 packed_reader_varint(struct packed_reader *reader)
{
	guint64 value = 0;

	for (guint shift = 0; reader->at < reader->end && shift < 64; shift += 7) {
		value |= (guint64)(*reader->at & 0x7f) << shift;
		if (*reader->at++ < 0x80)
			break;
	}
	return value;
}

static inline struct packed_reader packed_reader_of(const guint8 *data, gsize size)
{
	struct packed_reader reader = { .at = data, .end = size ? data + size : data };

	reader.usual_weight = packed_reader_varint(&reader);
	return reader;
}

/* Moves on to the next entry, if there is one. */
static inline gboolean packed_reader_next(struct packed_reader *reader)
{
	struct store_entry *entry = &reader->entry;
	guint64 step, samples;

	if (reader->at == reader->end)
		return FALSE;
	if (!reader->left_in_run) {
		entry->labels = packed_reader_varint(reader);
		entry->stack = 0;
		reader->left_in_run = packed_reader_varint(reader);
	}
	reader->left_in_run--;
	step = packed_reader_varint(reader);
	entry->stack += step >> 1 ^ -(step & 1);
	samples = packed_reader_varint(reader);
	entry->amount.samples = samples / 2;
	entry->amount.weight = samples % 2 ? packed_reader_varint(reader) : samples / 2 * reader->usual_weight;
	return TRUE;
}
