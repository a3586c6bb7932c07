// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/elf_layout.h"

#include <string.h>
#include <unistd.h>

#define MAX_SECTIONS	256
#define MAX_NAMES_BYTES 8192

static gboolean read_at(int fd, void *to, gsize size, guint64 offset)
{
	return pread(fd, to, size, (off_t)offset) == (ssize_t)size;
}

static Elf64_Phdr widen_segment(const Elf32_Phdr *segment)
{
	return (Elf64_Phdr){ .p_type = segment->p_type,
			     .p_flags = segment->p_flags,
			     .p_offset = segment->p_offset,
			     .p_vaddr = segment->p_vaddr,
			     .p_filesz = segment->p_filesz,
			     .p_memsz = segment->p_memsz };
}

static Elf64_Shdr widen_section(const Elf32_Shdr *section)
{
	return (Elf64_Shdr){ .sh_name = section->sh_name,
			     .sh_type = section->sh_type,
			     .sh_flags = section->sh_flags,
			     .sh_addr = section->sh_addr,
			     .sh_offset = section->sh_offset,
			     .sh_size = section->sh_size };
}

gboolean elf_layout_read(int fd, struct elf_layout *layout)
{
	Elf64_Ehdr *header = &layout->header;
	Elf32_Phdr segments[ELF_MAX_SEGMENTS];
	Elf32_Ehdr narrow;

	if (!read_at(fd, header, sizeof(*header), 0) || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
		return FALSE;
	layout->fd = fd;
	layout->word_bytes = header->e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	if (layout->word_bytes == 8) {
		layout->segment_count = MIN(header->e_phnum, ELF_MAX_SEGMENTS);
		return read_at(fd, layout->segments, layout->segment_count * sizeof(Elf64_Phdr), header->e_phoff);
	}

	memcpy(&narrow, header, sizeof(narrow));
	*header = (Elf64_Ehdr){ .e_machine = narrow.e_machine,
				.e_shoff = narrow.e_shoff,
				.e_shnum = narrow.e_shnum,
				.e_shstrndx = narrow.e_shstrndx };
	layout->segment_count = MIN(narrow.e_phnum, ELF_MAX_SEGMENTS);
	if (!read_at(fd, segments, layout->segment_count * sizeof(*segments), narrow.e_phoff))
		return FALSE;
	for (guint i = 0; i < layout->segment_count; i++)
		layout->segments[i] = widen_segment(&segments[i]);
	return TRUE;
}

const Elf64_Phdr *elf_layout_find_segment(const struct elf_layout *layout, guint32 type, guint32 flags)
{
	for (guint i = 0; i < layout->segment_count; i++)
		if (layout->segments[i].p_type == type && (layout->segments[i].p_flags & flags) == flags)
			return &layout->segments[i];
	return NULL;
}

/* A mapping may begin in the page before its segment. */
gboolean elf_layout_find_bias(const struct elf_layout *layout, guint64 offset, guint64 address, guint64 *bias)
{
	for (guint i = 0; i < layout->segment_count; i++) {
		const Elf64_Phdr *segment = &layout->segments[i];

		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
		    offset < segment->p_offset + segment->p_filesz) {
			*bias = address - offset + segment->p_offset - segment->p_vaddr;
			return TRUE;
		}
	}
	return FALSE;
}

gboolean elf_layout_read_memory(const struct elf_layout *layout, guint64 address, void *to, gsize size)
{
	for (guint i = 0; i < layout->segment_count; i++) {
		const Elf64_Phdr *segment = &layout->segments[i];
		guint64 offset = address - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && offset < segment->p_filesz && size <= segment->p_filesz - offset)
			return read_at(layout->fd, to, size, segment->p_offset + offset);
	}
	return FALSE;
}

static gboolean read_section(const struct elf_layout *layout, guint index, Elf64_Shdr *section)
{
	Elf32_Shdr narrow;

	if (layout->word_bytes == 8)
		return read_at(layout->fd, section, sizeof(*section),
			       layout->header.e_shoff + index * sizeof(*section));
	if (!read_at(layout->fd, &narrow, sizeof(narrow), layout->header.e_shoff + index * sizeof(narrow)))
		return FALSE;
	*section = widen_section(&narrow);
	return TRUE;
}

void elf_layout_each_section(const struct elf_layout *layout, section_handler handler, void *data)
{
	char names[MAX_NAMES_BYTES + 1] = "";
	Elf64_Shdr section;

	if (!layout->header.e_shnum || !read_section(layout, layout->header.e_shstrndx, &section) ||
	    !read_at(layout->fd, names, MIN(section.sh_size, MAX_NAMES_BYTES), section.sh_offset))
		return;

	for (guint i = 1; i < MIN(layout->header.e_shnum, MAX_SECTIONS) && read_section(layout, i, &section); i++)
		if ((section.sh_flags & SHF_ALLOC || section.sh_type == SHT_NOTE) && section.sh_type != SHT_NOBITS &&
		    section.sh_name < MAX_NAMES_BYTES)
			handler(data, names + section.sh_name, &section);
}
