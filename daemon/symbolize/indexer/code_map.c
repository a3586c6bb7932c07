// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/indexer/code_map.h"

#include "daemon/unwind/rule.h"

struct symbol {
	struct extent extent;
	const char *name; /* empty for a cold part */
};

/* As by C++ or Rust. */
static gboolean is_mangled(const char *name)
{
	return g_str_has_prefix(name, "_Z") || g_str_has_prefix(name, "_R");
}

static void read_dynamic_symbols(CodeMap *map)
{
	GElf_Shdr header;
	Elf_Data *entries = elf_getdata(elf_file_section(map->elf, ".dynsym", &header), NULL);
	GElf_Sym entry;

	for (int i = 0; gelf_getsym(entries, i, &entry); i++) {
		char *name = elf_strptr(map->elf, header.sh_link, entry.st_name);

		if (!name)
			continue;
		map->has_mangled_names |= is_mangled(name);
		if (entry.st_shndx == SHN_UNDEF)
			map->cancels_threads |= g_str_equal(name, "pthread_cancel");
		else if (entry.st_info == GELF_ST_INFO(STB_GLOBAL, STT_FUNC))
			g_hash_table_insert(map->exports, name, GSIZE_TO_POINTER(entry.st_value));
	}
}

CodeMap *code_map_create(int fd, Elf *elf, const GArray *code)
{
	g_autofree CodeMap *map = g_new0(CodeMap, 1);
	GElf_Shdr header;

	if (!elf_layout_read(fd, &map->layout))
		return NULL;
	map->elf = elf;
	map->code = code;
	map->frames = eh_frame_read(fd);
	map->has_handlers = elf_file_section(elf, ".gcc_except_table", &header) != NULL;
	map->symbols = g_array_new(FALSE, FALSE, sizeof(struct symbol));
	map->names = g_string_chunk_new(4096);
	map->exports = g_hash_table_new(g_str_hash, g_str_equal);
	map->colds = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref);
	elf_plt_targets_init(&map->plt, elf);
	read_dynamic_symbols(map);
	return g_steal_pointer(&map);
}

void code_map_destroy(CodeMap *map)
{
	g_clear_pointer(&map->frames, eh_frame_unref);
	elf_plt_targets_deinit(&map->plt);
	g_array_unref(map->symbols);
	g_string_chunk_free(map->names);
	g_hash_table_unref(map->exports);
	g_hash_table_unref(map->colds);
	g_free(map);
}

void code_map_add_symbol(CodeMap *map, const GElf_Sym *entry, const char *name)
{
	const char *suffix = strstr(name, ".cold");
	struct symbol symbol = { { entry->st_value, entry->st_value + entry->st_size }, NULL };
	char *whole = g_string_chunk_insert_len(map->names, name, suffix ? suffix - name : -1);

	map->has_mangled_names |= is_mangled(name);
	symbol.name = suffix ? "" : whole;
	if (entry->st_size)
		g_array_append_val(map->symbols, symbol);
	if (suffix && !g_hash_table_contains(map->colds, whole))
		g_hash_table_insert(map->colds, whole, g_array_new(FALSE, FALSE, sizeof(guint64)));
	if (suffix)
		g_array_append_val(g_hash_table_lookup(map->colds, whole), entry->st_value);
}

static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return (a->extent.start > b->extent.start) - (a->extent.start < b->extent.start);
}

/* How many begin at or below @address. */
static guint count_symbols_up_to(CodeMap *map, guint64 address)
{
	guint low = 0, high = map->symbols->len;

	if (!map->is_sorted)
		g_array_sort(map->symbols, compare_symbols);
	map->is_sorted = TRUE;
	while (low < high) {
		guint middle = (low + high) / 2;

		if (g_array_index(map->symbols, struct symbol, middle).extent.start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

gboolean code_map_find(CodeMap *map, guint64 address, struct extent *extent)
{
	struct frame_program program;
	struct span span;
	guint count;

	if (map->frames && eh_frame_find(map->frames, address, &program))
		*extent = (struct extent){ program.start, program.end };
	else if ((count = count_symbols_up_to(map, address)))
		*extent = g_array_index(map->symbols, struct symbol, count - 1).extent;
	else
		return FALSE;
	span = elf_file_span(map->code, extent->start, extent->end);
	return address < extent->end && span.end - span.start == extent->end - extent->start;
}

void code_map_list_cold_parts(CodeMap *map, guint64 start, GArray *addresses)
{
	for (guint i = g_hash_table_size(map->colds) ? count_symbols_up_to(map, start) : 0; i-- > 0;) {
		const struct symbol *symbol = &g_array_index(map->symbols, struct symbol, i);
		const GArray *parts = g_hash_table_lookup(map->colds, symbol->name);

		if (symbol->extent.start != start)
			break;
		if (parts)
			g_array_append_vals(addresses, parts->data, parts->len);
	}
}

gboolean code_map_is_cold(CodeMap *map, guint64 start)
{
	guint count = g_hash_table_size(map->colds) ? count_symbols_up_to(map, start) : 0;
	const struct symbol *symbol = count ? &g_array_index(map->symbols, struct symbol, count - 1) : NULL;

	return symbol && symbol->extent.start == start && !*symbol->name;
}

gboolean code_map_has_frame(const CodeMap *map, guint64 address)
{
	guint kind = map->layout.header.e_machine;
	const struct machine *machine = machine_find(kind == EM_AARCH64 ? KSTROBE_MACHINE_ARM64
						     : kind == EM_386	? KSTROBE_MACHINE_X86_32
									: KSTROBE_MACHINE_X86_64);
	struct rule rule;

	return map->frames && rule_compute(map->frames, machine, code_map_offset(map, address), &rule) &&
	       (rule.cfa_is_expression || rule.cfa_register != machine->sp ||
		rule.cfa_value != (machine->has_link_register ? 0 : (gint32)machine->word_bytes));
}

guint32 code_map_offset(const CodeMap *map, guint64 address)
{
	return elf_file_span(map->code, address, address + 1).start;
}
