// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/indexer/elf_file.h"

#include <elfutils/libdwelf.h>
#include <unistd.h>
#include <zstd.h>

/* What a section in the older, ".zdebug" style is taken to grow by. */
#define ZDEBUG_RATIO 4
/* ELFCOMPRESS_ZSTD, which libelf knows only from 0.189 on. */
#define COMPRESSED_BY_ZSTD 2

Elf *elf_file_open(int fd)
{
	g_autoptr(Elf) elf = NULL;

	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	return elf_kind(elf) == ELF_K_ELF ? g_steal_pointer(&elf) : NULL;
}

void elf_file_release(Elf *elf, int fd)
{
	elf_cntl(elf, ELF_C_FDDONE);
	close(fd);
}

const char *elf_file_section_name(Elf *elf, const GElf_Shdr *header)
{
	size_t names;

	return (elf_getshdrstrndx(elf, &names) ? NULL : elf_strptr(elf, names, header->sh_name)) ?: "";
}

Elf_Scn *elf_file_section(Elf *elf, const char *name, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
		    g_str_equal(elf_file_section_name(elf, header), name))
			return section;
	return NULL;
}

guint64 elf_file_dwarf_bytes(Elf *elf)
{
	GElf_Shdr header;
	GElf_Chdr packed;
	guint64 total = 0;

	if (!elf_file_section(elf, ".debug_info", &header) && !elf_file_section(elf, ".zdebug_info", &header))
		return 0;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
		const char *name = elf_file_section_name(elf, &header);
		guint64 size = MIN(header.sh_size, G_MAXUINT32);

		if (g_str_has_prefix(name, ".zdebug_"))
			total += ZDEBUG_RATIO * size;
		else if (g_str_has_prefix(name, ".debug_"))
			total += header.sh_flags & SHF_COMPRESSED && gelf_getchdr(section, &packed)
					 ? MIN(packed.ch_size, G_MAXUINT32)
					 : size;
	}
	return total;
}

static void expand_zstd(Elf *elf, Elf_Scn *section, GElf_Shdr *header, gsize size)
{
	Elf_Data *views[] = { elf_getdata(section, NULL), elf_rawdata(section, NULL) };
	gsize skip = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
	g_autofree void *plain = g_malloc(size);

	if (!views[0] || !views[1] ||
	    ZSTD_decompress(plain, size, (const char *)views[1]->d_buf + skip, views[1]->d_size - skip) != size)
		return;

	/* Versions of libdw differ in which view they read. */
	views[0]->d_size = views[1]->d_size = header->sh_size = size;
	views[0]->d_buf = views[1]->d_buf = g_steal_pointer(&plain);
	header->sh_flags &= ~SHF_COMPRESSED;
	gelf_update_shdr(section, header);
}

Dwarf *elf_file_dwarf(Elf *elf)
{
	GElf_Shdr header;
	GElf_Chdr packed;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);)
		if (gelf_getchdr(section, &packed) && packed.ch_type == COMPRESSED_BY_ZSTD &&
		    g_str_has_prefix(elf_file_section_name(elf, &header), ".debug_"))
			expand_zstd(elf, section, &header, packed.ch_size);
	return dwarf_begin_elf(elf, DWARF_C_READ, NULL);
}

char *elf_file_hex(const void *bytes, gsize size)
{
	GString *hex = g_string_new(NULL);

	for (gsize i = 0; i < size; i++)
		g_string_append_printf(hex, "%02x", ((const guint8 *)bytes)[i]);
	return g_string_free(hex, FALSE);
}

char *elf_file_build_id(Elf *elf)
{
	const void *id;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &id);

	return size > 0 ? elf_file_hex(id, size) : NULL;
}

GArray *elf_file_code(Elf *elf)
{
	GArray *code = g_array_new(FALSE, FALSE, sizeof(GElf_Phdr));
	GElf_Shdr header;
	gboolean is_debug_file = !elf_file_section(elf, ".text", &header) && elf_file_dwarf_bytes(elf);
	guint64 end = 0;
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD)
			continue;

		/* A debug file has lost its offsets. Linkers take the first that agrees with the address. */
		if (is_debug_file) {
			segment.p_offset = end + (segment.p_vaddr - end) % MAX(segment.p_align, 1);
			end = segment.p_offset + segment.p_memsz;
		}
		if (segment.p_flags & PF_X && segment.p_offset <= G_MAXUINT32) {
			segment.p_memsz = MIN(segment.p_memsz, G_MAXUINT32 - segment.p_offset);
			g_array_append_val(code, segment);
		}
	}
	return code;
}

struct span elf_file_span(const GArray *code, guint64 start, guint64 end)
{
	/* Linkers put what they have discarded at address 0. */
	for (guint i = 0; i < code->len && start && start < end; i++) {
		const GElf_Phdr *segment = &g_array_index(code, GElf_Phdr, i);

		if (start >= segment->p_vaddr && start - segment->p_vaddr < segment->p_memsz)
			return (struct span){ segment->p_offset + (start - segment->p_vaddr),
					      segment->p_offset + MIN(end - segment->p_vaddr, segment->p_memsz) };
	}
	return (struct span){};
}
