// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/indexer/elf_symbols.h"

#include <lzma.h>
#include <string.h>

#define MAX_EMBEDDED_BYTES  (128U << 20)
#define VERSION_IS_OBSOLETE 0x8000

enum publicity {
	PUBLICITY_LOCAL,
	PUBLICITY_OBSOLETE, /* as llseek, which is there only for programs that were linked long ago */
	PUBLICITY_WEAK,
	PUBLICITY_GLOBAL,
	PUBLICITIES
};

static enum publicity publicity_of(const GElf_Sym *entry, const char *name)
{
	if (GELF_ST_BIND(entry->st_info) == STB_LOCAL || GELF_ST_VISIBILITY(entry->st_other) == STV_HIDDEN)
		return PUBLICITY_LOCAL;
	if (strchr(name, '@') && !strstr(name, "@@"))
		return PUBLICITY_OBSOLETE;
	return GELF_ST_BIND(entry->st_info) == STB_GLOBAL ? PUBLICITY_GLOBAL : PUBLICITY_WEAK;
}

guint16 elf_symbols_rank(const GElf_Sym *entry, const char *name)
{
	guint underscores = MIN(strspn(name, "_"), 3);

	return ((3 - underscores) * PUBLICITIES + publicity_of(entry, name)) << 8 |
	       (255 - MIN(strcspn(name, "@"), 255));
}

gboolean elf_symbols_is_function(const GElf_Sym *entry)
{
	return GELF_ST_TYPE(entry->st_info) == STT_FUNC || GELF_ST_TYPE(entry->st_info) == STT_GNU_IFUNC;
}

/* Arm's marks of code and data, and an assembler's own labels, name nothing. */
static gboolean is_label(const GElf_Sym *entry, const char *name)
{
	return !entry->st_size && (elf_symbols_is_function(entry) || GELF_ST_TYPE(entry->st_info) == STT_NOTYPE) &&
	       *name != '$' && !g_str_has_prefix(name, ".L");
}

/* A label reaches to the next symbol, so where local ones were stripped it would get its neighbours' samples. */
static gboolean has_local_symbols(Elf_Data *entries)
{
	gboolean has_sizes = FALSE;
	GElf_Sym entry;

	for (int i = 0; gelf_getsym(entries, i, &entry); i++) {
		if (elf_symbols_is_function(&entry) && GELF_ST_BIND(entry.st_info) == STB_LOCAL &&
		    GELF_ST_VISIBILITY(entry.st_other) == STV_DEFAULT)
			return TRUE;
		has_sizes |= elf_symbols_is_function(&entry) && entry.st_size;
	}
	/* A program in assembly may have nothing but labels. */
	return !has_sizes;
}

static guint64 end_of_section(Elf *elf, const GElf_Sym *entry)
{
	GElf_Shdr header;

	return gelf_getshdr(elf_getscn(elf, entry->st_shndx), &header) && header.sh_flags & SHF_EXECINSTR
		       ? header.sh_addr + header.sh_size
		       : 0;
}

static void read_table(IndexWriter *writer, const GArray *code, Elf *elf, Elf_Scn *table, const GElf_Shdr *header)
{
	Elf_Data *entries = elf_getdata(table, NULL);
	Elf_Data *versions = header->sh_type == SHT_DYNSYM
				     ? elf_getdata(elf_file_section(elf, ".gnu.version", &(GElf_Shdr){}), NULL)
				     : NULL;
	gboolean trusts_labels = header->sh_type == SHT_SYMTAB && has_local_symbols(entries);
	GElf_Sym entry;

	for (int i = 0; gelf_getsym(entries, i, &entry); i++) {
		const char *name = elf_strptr(elf, header->sh_link, entry.st_name);
		guint64 start = entry.st_value;
		g_autofree char *unversioned = NULL, *marked = NULL;
		GElf_Versym version;

		if (!name || !*name || entry.st_shndx == SHN_UNDEF || !elf_file_span(code, start, start + 1).end)
			continue;
		if (g_str_equal(name, "_stext"))
			index_writer_header(writer)->kernel_text = elf_file_span(code, start, start + 1).start;

		/* The other table spells that in the name. */
		if (gelf_getversym(versions, i, &version) && version & VERSION_IS_OBSOLETE)
			name = marked = g_strconcat(name, "@", NULL);
		unversioned = g_strndup(name, 1 + strcspn(name + 1, "@"));
		if (elf_symbols_is_function(&entry) && entry.st_size)
			index_writer_add_symbol(writer, elf_file_span(code, start, start + entry.st_size), unversioned,
						elf_symbols_rank(&entry, name));
		else if (trusts_labels && is_label(&entry, name))
			index_writer_add_label(writer, elf_file_span(code, start, end_of_section(elf, &entry)),
					       unversioned, elf_symbols_rank(&entry, name));
	}
}

void elf_symbols_read(IndexWriter *writer, const GArray *code, Elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);)
		if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
			read_table(writer, code, elf, section, &header);
}

Elf *elf_symbols_open_embedded(IndexWriter *writer, Elf *elf, guint8 **image)
{
	GElf_Shdr header;
	const Elf_Data *packed = elf_getdata(elf_file_section(elf, ".gnu_debugdata", &header), NULL);
	guint64 memory_limit = MAX_EMBEDDED_BYTES;
	size_t consumed = 0, size = 0;

	if (!packed)
		return NULL;
	/* Only the pages that are written take memory. */
	*image = g_malloc(MAX_EMBEDDED_BYTES);
	if (lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed->d_buf, &consumed, packed->d_size, *image, &size,
				      MAX_EMBEDDED_BYTES) != LZMA_OK) {
		index_writer_complain(writer, "its .gnu_debugdata is damaged, or holds over %u MiB",
				      MAX_EMBEDDED_BYTES >> 20);
		return NULL;
	}
	return elf_memory((char *)*image, size);
}

void elf_symbols_read_embedded(IndexWriter *writer, const GArray *code, Elf *elf)
{
	g_autofree guint8 *image = NULL;
	g_autoptr(Elf) embedded = elf_symbols_open_embedded(writer, elf, &image);

	elf_symbols_read(writer, code, embedded);
}
