// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/indexer/go_symbols.h"

#include "daemon/symbolize/go_table.h"

static struct cursor bytes_of(Elf *elf, const char *name)
{
	GElf_Shdr header;
	const Elf_Data *data = elf_getdata(elf_file_section(elf, name, &header), NULL);

	if (!data || !data->d_buf)
		return (struct cursor){};
	return (struct cursor){ data->d_buf, (const guint8 *)data->d_buf + data->d_size, FALSE };
}

void go_symbols_each(const GArray *code, Elf *elf, go_function_handler handler, void *data)
{
	struct cursor bytes = bytes_of(elf, GO_TABLE_SECTION);
	struct go_function function;
	struct go_table table;

	if (!go_table_init(&table, bytes.at ? bytes : bytes_of(elf, GO_PIE_TABLE_SECTION),
			   bytes_of(elf, GO_MODULE_SECTION)))
		return;

	for (guint64 i = 0; go_table_function(&table, i, &function); i++) {
		const char *text = (const char *)function.name.at;
		g_autofree char *name = g_strndup(text, strnlen(text, function.name.end - function.name.at));

		handler(data, elf_file_span(code, function.start, function.end), name);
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
