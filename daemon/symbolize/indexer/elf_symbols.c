// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/indexer/elf_symbols.h"

#include <lzma.h>
#include <string.h>

#define MAX_EMBEDDED_BYTES (128U << 20)

/* Among aliases, the name that a programmer would have typed: public, and with few underscores in front. */
static guint8 rank(const GElf_Sym *entry, const char *name)
{
	return (3 - MIN(strspn(name, "_"), 3)) * 2 + (GELF_ST_BIND(entry->st_info) != STB_LOCAL);
}

static void add_symbol(IndexWriter *writer, const GArray *code, const GElf_Sym *entry, const char *name)
{
	int type = GELF_ST_TYPE(entry->st_info);
	/* One without a size says nothing of where it ends, and might get a stripped neighbour's samples. */
	struct span span = elf_file_span(code, entry->st_value, entry->st_value + entry->st_size);
	g_autofree char *unversioned = NULL;

	if (g_str_equal(name, "_stext"))
		index_writer_header(writer)->kernel_text =
			elf_file_span(code, entry->st_value, entry->st_value + 1).start;
	if ((type != STT_FUNC && type != STT_GNU_IFUNC) || entry->st_shndx == SHN_UNDEF || !span.end || !*name)
		return;

	unversioned = g_strndup(name, 1 + strcspn(name + 1, "@"));
	index_writer_add_symbol(writer, span, unversioned, rank(entry, name));
}

void elf_symbols_read(IndexWriter *writer, const GArray *code, Elf *elf)
{
	GElf_Shdr header;
	GElf_Sym entry;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
		Elf_Data *entries = header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM
					    ? elf_getdata(section, NULL)
					    : NULL;

		for (int i = 0; gelf_getsym(entries, i, &entry); i++)
			add_symbol(writer, code, &entry, elf_strptr(elf, header.sh_link, entry.st_name) ?: "");
	}
}

void elf_symbols_read_embedded(IndexWriter *writer, const GArray *code, Elf *elf)
{
	GElf_Shdr header;
	const Elf_Data *packed = elf_getdata(elf_file_section(elf, ".gnu_debugdata", &header), NULL);
	/* Only the pages that are written take memory. */
	g_autofree guint8 *image = packed ? g_malloc(MAX_EMBEDDED_BYTES) : NULL;
	g_autoptr(Elf) embedded = NULL;
	guint64 memory_limit = MAX_EMBEDDED_BYTES;
	size_t consumed = 0, size = 0;

	if (!packed)
		return;
	if (lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed->d_buf, &consumed, packed->d_size, image, &size,
				      MAX_EMBEDDED_BYTES) != LZMA_OK) {
		index_writer_complain(writer, "its .gnu_debugdata is damaged, or holds over %u MiB",
				      MAX_EMBEDDED_BYTES >> 20);
		return;
	}
	embedded = elf_memory((char *)image, size);
	elf_symbols_read(writer, code, embedded);
}
