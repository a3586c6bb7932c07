// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/elf_exports.h"

#include <string.h>

#include "lib/cursor.h"

#define MAX_DYNAMIC_BYTES 8192
#define MAX_CHAIN	  64
#define MAX_NAME_BYTES	  64

struct hash_header {
	guint32 bucket_count, first_symbol, filter_words, filter_shift;
};

static void note_entry(struct elf_exports *exports, guint64 tag, guint64 value)
{
	if (tag == DT_GNU_HASH)
		exports->hash_table = value;
	else if (tag == DT_SYMTAB)
		exports->symbols = value;
	else if (tag == DT_STRTAB)
		exports->strings = value;
	else if (tag == DT_RELA || tag == DT_JMPREL)
		exports->relocations[tag == DT_JMPREL].address = value;
	else if (tag == DT_RELASZ || tag == DT_PLTRELSZ)
		exports->relocations[tag == DT_PLTRELSZ].bytes = value;
	else if (tag == DT_RELACOUNT)
		exports->relative_count = value;
	else if (tag == DT_FLAGS_1)
		exports->is_pie = (value & DF_1_PIE) != 0;
	else if (tag == DT_SONAME)
		exports->has_soname = TRUE;
}

gboolean elf_exports_init(struct elf_exports *exports, const struct elf_layout *layout)
{
	const Elf64_Phdr *segment = elf_layout_find_segment(layout, PT_DYNAMIC, 0);
	gsize size = segment ? MIN(segment->p_filesz, MAX_DYNAMIC_BYTES) : 0;
	guint8 bytes[MAX_DYNAMIC_BYTES];
	struct cursor entries = { bytes, bytes + size, FALSE };

	*exports = (struct elf_exports){ .layout = layout };
	if (!size || !elf_layout_read_memory(layout, segment->p_vaddr, bytes, size))
		return FALSE;

	for (guint64 tag; (tag = cursor_unsigned(&entries, layout->word_bytes)) != DT_NULL;)
		note_entry(exports, tag, cursor_unsigned(&entries, layout->word_bytes));
	return exports->hash_table && exports->symbols && exports->strings;
}

static gboolean read_if_named(const struct elf_exports *exports, guint64 index, const char *name, Elf64_Sym *symbol)
{
	const struct elf_layout *layout = exports->layout;
	gsize name_bytes = strlen(name) + 1;
	char found[MAX_NAME_BYTES];
	Elf32_Sym narrow;

	*symbol = (Elf64_Sym){};
	if (layout->word_bytes == 8)
		elf_layout_read_memory(layout, exports->symbols + index * sizeof(*symbol), symbol, sizeof(*symbol));
	else if (elf_layout_read_memory(layout, exports->symbols + index * sizeof(narrow), &narrow, sizeof(narrow)))
		*symbol = (Elf64_Sym){ .st_name = narrow.st_name,
				       .st_info = narrow.st_info,
				       .st_shndx = narrow.st_shndx,
				       .st_value = narrow.st_value };

	return symbol->st_shndx != SHN_UNDEF && name_bytes <= sizeof(found) &&
	       elf_layout_read_memory(layout, exports->strings + symbol->st_name, found, name_bytes) &&
	       !memcmp(found, name, name_bytes);
}

guint32 elf_exports_find_symbol(const struct elf_exports *exports, const char *name, Elf64_Sym *symbol)
{
	const struct elf_layout *layout = exports->layout;
	guint32 hash = 5381, index, link = 0;
	struct hash_header header;
	guint64 buckets, chain;

	for (const char *letter = name; *letter; letter++)
		hash = hash * 33 + (guchar)*letter;
	if (!exports->hash_table || !elf_layout_read_memory(layout, exports->hash_table, &header, sizeof(header)) ||
	    !header.bucket_count)
		return 0;

	buckets = exports->hash_table + sizeof(header) + (guint64)header.filter_words * layout->word_bytes;
	chain = buckets + header.bucket_count * sizeof(index);
	if (!elf_layout_read_memory(layout, buckets + hash % header.bucket_count * sizeof(index), &index,
				    sizeof(index)) ||
	    index < header.first_symbol)
		return 0;

	/* A link is its symbol's hash, with the lowest bit set in the last. */
	for (guint left = MAX_CHAIN; left && !(link & 1); left--, index++) {
		if (!elf_layout_read_memory(layout, chain + (index - header.first_symbol) * sizeof(link), &link,
					    sizeof(link)))
			break;
		if ((link | 1) == (hash | 1) && read_if_named(exports, index, name, symbol))
			return index;
	}
	return 0;
}

guint64 elf_exports_find(const struct elf_exports *exports, const char *name)
{
	Elf64_Sym symbol;

	return elf_exports_find_symbol(exports, name, &symbol) ? symbol.st_value : 0;
}
