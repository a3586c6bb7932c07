// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/store/packed_entries.h"

#include "lib/protobuf.h"

/* Its own three, and the two of a run. */
#define MAX_ENTRY_BYTES ((gsize)5 * VARINT_MAX_BYTES)

static guint8 *write_run(guint8 *at, const struct store_entry *run, gsize count, guint64 usual_weight)
{
	guint64 stack = 0;

	at += varint_write(at, run->labels);
	at += varint_write(at, count);
	for (const struct store_entry *entry = run; entry < run + count; stack = entry++->stack) {
		gboolean is_unusual = entry->amount.weight != entry->amount.samples * usual_weight;
		guint64 step = entry->stack - stack;

		at += varint_write(at, step << 1 ^ -(step >> 63));
		at += varint_write(at, entry->amount.samples * 2 + is_unusual);
		if (is_unusual)
			at += varint_write(at, entry->amount.weight);
	}
	return at;
}

GBytes *packed_entries_write(const GArray *entries)
{
	const struct store_entry *all = (const struct store_entry *)entries->data;
	guint64 usual_weight = entries->len && all->amount.samples ? all->amount.weight / all->amount.samples : 0;
	guint8 *data = g_malloc((entries->len + 1) * MAX_ENTRY_BYTES), *at = data + varint_write(data, usual_weight);

	for (gsize first = 0, end = 0; first < entries->len; first = end) {
		while (end < entries->len && all[end].labels == all[first].labels)
			end++;
		at = write_run(at, all + first, end - first, usual_weight);
	}
	return g_bytes_new_take(data, at - data);
}
