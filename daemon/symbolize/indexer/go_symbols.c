// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/indexer/go_symbols.h"

#include <string.h>

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

/* The runtime's pcHeader, in a 64-bit program. Tables are given by their offsets from it. */
struct go_header {
	guint32 magic;
	guint8 padding[2], instruction_bytes, pointer_bytes;
	guint64 function_count, file_count, text;
	guint64 names, units, files, values, functions;
};

/* A function reaches to the next entry. Its record, at an offset from the entries, has its name as second word. */
struct go_entry {
	guint32 start, record;
};

static gboolean fetch(const Elf_Data *table, guint64 offset, void *out, gsize size)
{
	if (offset > table->d_size || size > table->d_size - offset)
		return FALSE;
	memcpy(out, (const char *)table->d_buf + offset, size);
	return TRUE;
}

void go_symbols_each(const GArray *code, Elf *elf, go_function_handler handler, void *data)
{
	GElf_Shdr section;
	const Elf_Data *table = elf_getdata(elf_file_section(elf, ".gopclntab", &section)
						    ?: elf_file_section(elf, ".data.rel.ro.gopclntab", &section),
					    NULL);
	struct go_header header;
	struct go_entry entries[2];
	guint32 record[2];

	if (!table || !table->d_buf || !fetch(table, 0, &header, sizeof(header)) || header.pointer_bytes != 8 ||
	    (header.magic != MAGIC_1_18 && header.magic != MAGIC_1_20) || !header.text)
		return;

	for (guint64 i = 0; i < header.function_count; i++) {
		g_autofree char *name = NULL;
		guint64 at;

		if (!fetch(table, header.functions + i * sizeof(*entries), entries, sizeof(entries)) ||
		    !fetch(table, header.functions + entries->record, record, sizeof(record)))
			return;
		at = header.names + record[1];
		if (at >= table->d_size)
			return;

		name = g_strndup((const char *)table->d_buf + at,
				 strnlen((const char *)table->d_buf + at, table->d_size - at));
		handler(data, elf_file_span(code, header.text + entries[0].start, header.text + entries[1].start),
			name);
	}
}

static void add_symbol(void *writer, struct span span, const char *name)
{
	index_writer_add_symbol(writer, span, name, 0);
}

void go_symbols_read(IndexWriter *writer, const GArray *code, Elf *elf)
{
	go_symbols_each(code, elf, add_symbol, writer);
}
