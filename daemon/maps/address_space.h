/* SPDX-License-Identifier: GPL-2.0 */
/* The executable mappings of a process. Forks share one until either side changes it. For the drain thread alone. */
#pragma once

#include "daemon/maps/mapped_file.h"

struct mapping {
	guint64 start, end;
	guint64 offset; /* in the file, of start; for anonymous memory, start itself */
	MappedFile *file;
};

typedef struct address_space {
	guint64 version; /* no two different sets of mappings have the same */
	guint references;
	struct mapping *mappings; /* highest first */
	guint count, capacity;
	struct mapping *block;	 /* holds the mappings, with room at both ends */
	gboolean has_jit_memory; /* it has had code that is in no file */
	MappedFile *jitdump;	 /* the last one mapped, which is how a runtime announces it; or NULL */
} AddressSpace;

AddressSpace *address_space_create(void);
AddressSpace *address_space_ref(AddressSpace *space);
void address_space_unref(AddressSpace *space);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AddressSpace, address_space_unref)

/* What one more reference may come to cost: the first makes the process copy the space at its next change. */
static inline gsize address_space_holding_bytes(const AddressSpace *space)
{
	return space->references == 1 ? space->count * sizeof(struct mapping) : 0;
}

/* Adds a mapping over whatever was there. If *@space is shared, it is replaced by a copy first. */
void address_space_map(AddressSpace **space, const struct mapping_report *report);

/* Valid until the space changes. */
const struct mapping *address_space_find(const AddressSpace *space, guint64 address);

static inline gboolean file_is_jit_memory(const MappedFile *file)
{
	return !file->inode && g_str_equal(file->path, PATH_ANONYMOUS);
}

static inline gboolean mapping_contains(const struct mapping *mapping, guint64 address)
{
	return address >= mapping->start && address < mapping->end;
}
