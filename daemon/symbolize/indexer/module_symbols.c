// SPDX-License-Identifier: GPL-2.0
/* The kernel puts a module's sections of code first, in the file's order, each at its alignment. */
#include "daemon/symbolize/indexer/module_symbols.h"

#include "daemon/symbolize/indexer/elf_symbols.h"

/* Any offset but 0 would do. */
#define FIRST_BYTE 4096

/* Section number -> offset. It ends at Arm's stubs, whose size is settled only as the module is loaded. */
static GHashTable *lay_out(Elf *elf)
{
	GHashTable *starts = g_hash_table_new(NULL, NULL);
	guint64 at = FIRST_BYTE;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
		const char *name = elf_file_section_name(elf, &header);

		if (g_str_equal(name, ".plt") || g_str_equal(name, ".text.ftrace_trampoline"))
			break;
		if (!(header.sh_flags & SHF_EXECINSTR) || g_str_has_prefix(name, ".init"))
			continue;
		at += -at % MAX(header.sh_addralign, 1);
		g_hash_table_insert(starts, GSIZE_TO_POINTER(elf_ndxscn(section)), GSIZE_TO_POINTER(at));
		at += header.sh_size;
	}
	return starts;
}

void module_symbols_read(IndexWriter *writer, Elf *elf)
{
	g_autoptr(GHashTable) starts = lay_out(elf);
	GElf_Shdr header;
	Elf_Data *entries = elf_getdata(elf_file_section(elf, ".symtab", &header), NULL);
	GElf_Sym entry;

	index_writer_header(writer)->kernel_text = FIRST_BYTE;
	for (int i = 0; gelf_getsym(entries, i, &entry); i++) {
		guint32 section = GPOINTER_TO_SIZE(g_hash_table_lookup(starts, GSIZE_TO_POINTER(entry.st_shndx)));
		struct span span = { section + entry.st_value, section + entry.st_value + entry.st_size };
		const char *name = elf_strptr(elf, header.sh_link, entry.st_name);

		if (section && name && GELF_ST_TYPE(entry.st_info) == STT_FUNC)
			index_writer_add_symbol(writer, span, name, elf_symbols_rank(&entry, name));
	}
}
