// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/go_table.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

/* Offsets in the runtime's moduledata, and in its record of a function. */
#define MODULE_TEXT	  176
#define RECORD_NAME	  4
#define RECORD_FRAME	  16
#define RECORD_FLAGS_1_18 37
#define RECORD_FLAGS_1_20 41

#define FLAG_TOP_FRAME 1
#define FLAG_WRITES_SP 2

static struct cursor from(struct cursor bytes, guint64 offset)
{
	cursor_take(&bytes, offset);
	return bytes;
}

static guint64 number_at(struct cursor bytes, guint64 offset, guint size)
{
	bytes = from(bytes, offset);
	return cursor_unsigned(&bytes, size);
}

gboolean go_table_init(struct go_table *table, struct cursor bytes, struct cursor module)
{
	struct go_header *header = &table->header;

	if (from(bytes, sizeof(*header)).failed)
		return FALSE;
	table->bytes = bytes;
	memcpy(header, bytes.at, sizeof(*header));
	header->text = header->text ?: number_at(module, MODULE_TEXT, sizeof(guint64));
	return header->pointer_bytes == 8 && (header->magic == MAGIC_1_18 || header->magic == MAGIC_1_20) &&
	       header->text;
}

/* An entry is a function's start and the offset of its record. The function reaches to the next entry. */
gboolean go_table_function(const struct go_table *table, guint64 index, struct go_function *function)
{
	const struct go_header *header = &table->header;
	struct cursor entries = from(table->bytes, header->functions), entry = from(entries, index * 8), record;
	guint flags_at = header->magic == MAGIC_1_18 ? RECORD_FLAGS_1_18 : RECORD_FLAGS_1_20;
	guint32 frame;

	function->start = header->text + cursor_unsigned(&entry, 4);
	record = from(entries, cursor_unsigned(&entry, 4));
	function->end = header->text + cursor_unsigned(&entry, 4);

	function->name = from(table->bytes, header->names + number_at(record, RECORD_NAME, 4));
	function->is_first_or_switches_stacks = !!(number_at(record, flags_at, 1) & (FLAG_TOP_FRAME | FLAG_WRITES_SP));

	frame = number_at(record, RECORD_FRAME, 4);
	function->frame_bytes = (struct go_values){ .end = function->start, .value = -1 };
	if (frame)
		function->frame_bytes.rest = from(table->bytes, header->values + frame);

	return index < header->function_count && !entry.failed && !from(record, flags_at + 1).failed &&
	       cursor_has_more(&function->name);
}

/* Each run is the change of the value, zigzag-coded, and its length in instructions. No change marks the end. */
gboolean go_table_next_value(const struct go_table *table, struct go_values *values)
{
	guint32 change = cursor_uleb128(&values->rest);

	if (!change && values->has_begun)
		return FALSE;
	values->has_begun = TRUE;
	values->value += change & 1 ? ~(change >> 1) : change >> 1;
	values->start = values->end;
	values->end += cursor_uleb128(&values->rest) * table->header.instruction_bytes;
	return !values->rest.failed;
}
