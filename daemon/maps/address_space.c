// SPDX-License-Identifier: GPL-2.0
#include "daemon/maps/address_space.h"

#include <string.h>

static guint64 next_version(void)
{
	static guint64 last;

	return __atomic_add_fetch(&last, 1, __ATOMIC_RELAXED);
}

/* Returns the old block. */
static struct mapping *move_to_new_block(AddressSpace *space)
{
	struct mapping *old = space->block;
	guint room = space->count / 2 + 4;

	space->capacity = space->count + 2 * room;
	space->block = g_new(struct mapping, space->capacity);
	for (guint i = 0; i < space->count; i++)
		space->block[room + i] = space->mappings[i];
	space->mappings = space->block + room;
	return old;
}

/* Puts @mapping in place of those from @first up to @last. The shorter side moves, since addresses may rise or fall. */
static void replace(AddressSpace *space, guint first, guint last, struct mapping mapping)
{
	gssize growth = 1 - (gssize)(last - first);

	for (guint i = first; i < last; i++)
		mapped_file_unref(space->mappings[i].file);
	if (space->mappings == space->block || space->mappings + space->count == space->block + space->capacity)
		g_free(move_to_new_block(space));

	if (first < space->count - last)
		space->mappings = memmove(space->mappings - growth, space->mappings, first * sizeof(mapping));
	else
		memmove(space->mappings + first + 1, space->mappings + last, (space->count - last) * sizeof(mapping));
	space->mappings[first] = mapping;
	space->count += growth;
}

AddressSpace *address_space_create(void)
{
	AddressSpace *space = g_new(AddressSpace, 1);

	*space = (AddressSpace){ .version = next_version(), .references = 1 };
	return space;
}

AddressSpace *address_space_ref(AddressSpace *space)
{
	space->references++;
	return space;
}

void address_space_unref(AddressSpace *space)
{
	if (--space->references)
		return;
	for (guint i = 0; i < space->count; i++)
		mapped_file_unref(space->mappings[i].file);
	g_free(space->block);
	g_clear_pointer(&space->jitdump, mapped_file_unref);
	g_free(space);
}

static AddressSpace *copy_shared(AddressSpace *shared)
{
	AddressSpace *copy = address_space_create();

	copy->mappings = shared->mappings;
	copy->count = shared->count;
	move_to_new_block(copy);
	for (guint i = 0; i < copy->count; i++)
		mapped_file_ref(copy->mappings[i].file);
	copy->has_jit_memory = shared->has_jit_memory;
	copy->jitdump = shared->jitdump ? mapped_file_ref(shared->jitdump) : NULL;
	address_space_unref(shared);
	return copy;
}

/* The index of the first mapping that starts at or below @address. */
static guint search(const AddressSpace *space, guint64 address)
{
	guint low = 0, high = space->count;

	while (low < high) {
		guint middle = (low + high) / 2;

		if (space->mappings[middle].start > address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Makes sure that no mapping reaches across @address, and returns the index of the first below it. */
static guint split_at(AddressSpace *space, guint64 address)
{
	guint index = address ? search(space, address - 1) : space->count;
	struct mapping *lower, upper;

	if (index == space->count || space->mappings[index].end <= address)
		return index;

	lower = &space->mappings[index];
	upper = (struct mapping){ address, lower->end, lower->offset + (address - lower->start),
				  mapped_file_ref(lower->file) };
	lower->end = address;
	replace(space, index, index, upper);
	return index + 1;
}

static void note_jit_file(AddressSpace *space, MappedFile *file)
{
	space->has_jit_memory |= file_is_jit_memory(file);
	if (g_str_has_suffix(file->path, ".dump") && g_pattern_match_simple("*/jit-*.dump", file->path)) {
		g_clear_pointer(&space->jitdump, mapped_file_unref);
		space->jitdump = mapped_file_ref(file);
	}
}

void address_space_map(AddressSpace **space, const struct mapping_report *report)
{
	struct mapping mapping = { report->start, report->end, report->offset, NULL };
	guint first, last;

	if (report->start >= report->end)
		return;
	mapping.file = mapped_file_create(report);
	if (!mapping.file->inode)
		mapping.offset = file_is_jit_memory(mapping.file) ? mapping.start : 0;

	if ((*space)->references > 1)
		*space = copy_shared(*space);
	(*space)->version = next_version();
	note_jit_file(*space, mapping.file);

	first = split_at(*space, report->end);
	last = split_at(*space, report->start);
	replace(*space, first, last, mapping);
}

const struct mapping *address_space_find(const AddressSpace *space, guint64 address)
{
	guint index = search(space, address);

	return index < space->count && address < space->mappings[index].end ? &space->mappings[index] : NULL;
}
