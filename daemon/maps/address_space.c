// SPDX-License-Identifier: GPL-2.0
#include "daemon/maps/address_space.h"

static guint64 next_version(void)
{
	static guint64 last;

	return __atomic_add_fetch(&last, 1, __ATOMIC_RELAXED);
}

static struct mapping *mapping_at(const AddressSpace *space, guint index)
{
	return &g_array_index(space->mappings, struct mapping, index);
}

static void clear_mapping(void *mapping)
{
	mapped_file_unref(((struct mapping *)mapping)->file);
}

AddressSpace *address_space_create(void)
{
	AddressSpace *space = g_new(AddressSpace, 1);

	*space = (AddressSpace){ .version = next_version(),
				 .references = 1,
				 .mappings = g_array_sized_new(FALSE, FALSE, sizeof(struct mapping), 8) };
	g_array_set_clear_func(space->mappings, clear_mapping);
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
	g_array_unref(space->mappings);
	g_clear_pointer(&space->jitdump, mapped_file_unref);
	g_free(space);
}

static AddressSpace *copy_shared(AddressSpace *shared)
{
	AddressSpace *copy = address_space_create();

	g_array_append_vals(copy->mappings, shared->mappings->data, shared->mappings->len);
	for (guint i = 0; i < copy->mappings->len; i++)
		mapped_file_ref(mapping_at(copy, i)->file);
	copy->has_jit_memory = shared->has_jit_memory;
	copy->jitdump = shared->jitdump ? mapped_file_ref(shared->jitdump) : NULL;
	address_space_unref(shared);
	return copy;
}

/* The index of the first mapping that starts at or below @address. */
static guint search(const AddressSpace *space, guint64 address)
{
	guint low = 0, high = space->mappings->len;

	while (low < high) {
		guint middle = (low + high) / 2;

		if (mapping_at(space, middle)->start > address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Makes sure that no mapping reaches across @address, and returns the index of the first below it. */
static guint split_at(AddressSpace *space, guint64 address)
{
	guint index = address ? search(space, address - 1) : space->mappings->len;
	struct mapping *lower, upper;

	if (index == space->mappings->len || mapping_at(space, index)->end <= address)
		return index;

	lower = mapping_at(space, index);
	upper = (struct mapping){ address, lower->end, lower->offset + (address - lower->start),
				  mapped_file_ref(lower->file) };
	lower->end = address;
	g_array_insert_val(space->mappings, index, upper);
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
	if (last > first)
		g_array_remove_range((*space)->mappings, first, last - first);
	g_array_insert_val((*space)->mappings, first, mapping);
}

const struct mapping *address_space_find(const AddressSpace *space, guint64 address)
{
	guint index = search(space, address);

	return index < space->mappings->len && address < mapping_at(space, index)->end ? mapping_at(space, index)
										       : NULL;
}
