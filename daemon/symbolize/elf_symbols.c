// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/elf_symbols.h"

#include <gelf.h>
#include <string.h>

/* A larger symbol or string table is not read. */
#define MAX_TABLE_BYTES (256U << 20)

struct symbol {
	guint64 offset;
	guint32 size;
	guint32 name; /* its place in names */
	guint32 rank; /* among aliases, the lowest is shown */
};

struct elf_symbols {
	GArray *functions; /* by offset */
	GBytes *names;
};

static Elf_Scn *find_section(Elf *elf, GElf_Word type, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, header) && header->sh_type == type)
			return section;
	return NULL;
}

static Elf_Data *read_table(Elf_Scn *section)
{
	GElf_Shdr header;
	Elf_Data *data;

	if (!gelf_getshdr(section, &header) || header.sh_size > MAX_TABLE_BYTES)
		return NULL;
	data = elf_getdata(section, NULL);
	return data && data->d_buf && data->d_size ? data : NULL;
}

/* The name that a programmer would have typed: public, and with few underscores in front. */
static guint32 rank(const GElf_Sym *entry, const char *name)
{
	return (guint32)MIN(strspn(name, "_"), 3) * 2 + (GELF_ST_BIND(entry->st_info) == STB_LOCAL);
}

static void add_function(ElfSymbols *symbols, Elf *elf, const GElf_Sym *entry, const char *name)
{
	int type = GELF_ST_TYPE(entry->st_info);
	struct symbol symbol;
	GElf_Shdr section;

	/* One without a size says nothing of where it ends, and might get a stripped neighbour's samples. */
	if ((type != STT_FUNC && type != STT_GNU_IFUNC) || !entry->st_size || entry->st_size > G_MAXUINT32 || !*name)
		return;
	if (!gelf_getshdr(elf_getscn(elf, entry->st_shndx), &section) || !(section.sh_flags & SHF_EXECINSTR))
		return;

	symbol = (struct symbol){ entry->st_value - section.sh_addr + section.sh_offset, entry->st_size, entry->st_name,
				  rank(entry, name) };
	g_array_append_val(symbols->functions, symbol);
}

static void read_functions(ElfSymbols *symbols, Elf *elf)
{
	GElf_Shdr header;
	Elf_Scn *section = find_section(elf, SHT_SYMTAB, &header) ?: find_section(elf, SHT_DYNSYM, &header);
	Elf_Data *entries = section ? read_table(section) : NULL;
	Elf_Data *names = entries ? read_table(elf_getscn(elf, header.sh_link)) : NULL;
	GElf_Sym entry;

	if (!names || ((const char *)names->d_buf)[names->d_size - 1])
		return;
	symbols->names = g_bytes_new(names->d_buf, names->d_size);
	for (int i = 0; gelf_getsym(entries, i, &entry); i++)
		if (entry.st_name < names->d_size)
			add_function(symbols, elf, &entry, (const char *)names->d_buf + entry.st_name);
}

/* The best alias comes last, where a search ends. */
static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	if (a->offset != b->offset)
		return a->offset < b->offset ? -1 : 1;
	return (int)b->rank - (int)a->rank;
}

ElfSymbols *elf_symbols_read(int fd)
{
	ElfSymbols *symbols = g_new0(ElfSymbols, 1);
	Elf *elf;

	symbols->functions = g_array_new(FALSE, FALSE, sizeof(struct symbol));
	elf_version(EV_CURRENT);
	/* By reading, not mapping: a file may be cut short under us. */
	elf = elf_begin(fd, ELF_C_READ, NULL);
	if (elf)
		read_functions(symbols, elf);
	elf_end(elf);
	g_array_sort(symbols->functions, compare_symbols);
	return symbols;
}

void elf_symbols_destroy(ElfSymbols *symbols)
{
	g_array_unref(symbols->functions);
	g_bytes_unref(symbols->names);
	g_free(symbols);
}

const char *elf_symbols_find(const ElfSymbols *symbols, guint64 offset)
{
	const struct symbol *all = (const struct symbol *)symbols->functions->data;
	guint low = 0, high = symbols->functions->len;

	while (low < high) {
		guint middle = (low + high) / 2;

		if (all[middle].offset <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low || offset - all[low - 1].offset >= all[low - 1].size)
		return NULL;
	return (const char *)g_bytes_get_data(symbols->names, NULL) + all[low - 1].name;
}

gsize elf_symbols_bytes(const ElfSymbols *symbols)
{
	return symbols->functions->len * sizeof(struct symbol) +
	       (symbols->names ? g_bytes_get_size(symbols->names) : 0);
}
