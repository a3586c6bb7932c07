/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where things are in an ELF file of either width. This runs with the daemon's privileges on anyone's files, so it
 * reads a bounded number of fixed fields, and by reading, since a mapped file may be cut short under us.
 */
#pragma once

#include <elf.h>
#include <glib.h>

#define ELF_MAX_SEGMENTS 64

struct elf_layout {
	int fd;
	guint word_bytes;
	Elf64_Ehdr header;
	guint segment_count;
	Elf64_Phdr segments[ELF_MAX_SEGMENTS];
};

gboolean elf_layout_read(int fd, struct elf_layout *layout);

/* The first of @type that has all of @flags, or NULL. */
const Elf64_Phdr *elf_layout_find_segment(const struct elf_layout *layout, guint32 type, guint32 flags);

/* What to add to the addresses that the file was linked for, where its code at @offset is mapped at @address. */
gboolean elf_layout_find_bias(const struct elf_layout *layout, guint64 offset, guint64 address, guint64 *bias);

/* Reads what the file puts at an @address that it was linked for. */
gboolean elf_layout_read_memory(const struct elf_layout *layout, guint64 address, void *to, gsize size);

typedef void (*section_handler)(void *data, const char *name, const Elf64_Shdr *section);

/* Calls @handler for each of the first sections that has content in memory, or is a note. */
void elf_layout_each_section(const struct elf_layout *layout, section_handler handler, void *data);
