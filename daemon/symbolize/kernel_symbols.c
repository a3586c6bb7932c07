// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/kernel_symbols.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A symbol has no size, and reaches to the next. */
struct symbol {
	guint64 address;
	const char *name;
	const struct kernel_binary *binary; /* NULL for generated code, which only ends the symbol before it */
};

struct kernel_symbols {
	char *proc, *sys;
	gboolean loaded, checked;
	struct kernel_binary core;
	GHashTable *modules; /* by path */
	GArray *functions;   /* by address */
	GStringChunk *names;
};

static void destroy_module(void *data)
{
	struct kernel_binary *module = data;

	g_free(module->path);
	g_free(module);
}

KernelSymbols *kernel_symbols_create(const char *proc, const char *sys)
{
	KernelSymbols *symbols = g_new0(KernelSymbols, 1);

	symbols->proc = g_strdup(proc);
	symbols->sys = g_strdup(sys);
	symbols->core.path = PATH_KERNEL;
	symbols->functions = g_array_new(FALSE, FALSE, sizeof(struct symbol));
	symbols->names = g_string_chunk_new(64 << 10);
	return symbols;
}

void kernel_symbols_destroy(KernelSymbols *symbols)
{
	g_clear_pointer(&symbols->modules, g_hash_table_unref);
	g_array_unref(symbols->functions);
	g_string_chunk_free(symbols->names);
	g_free(symbols->proc);
	g_free(symbols->sys);
	g_free(symbols);
}

static void read_build_id(const char *path, struct identity *identity)
{
	g_autofree char *notes = NULL;
	gsize size;

	if (g_file_get_contents(path, &notes, &size, NULL))
		identity_find_build_id(identity, (const guint8 *)notes, size);
}

/* "name size users dependents state address" */
static struct kernel_binary *parse_module(const KernelSymbols *symbols, const char *line)
{
	g_auto(GStrv) fields = g_strsplit(line, " ", -1);
	g_autofree char *notes = NULL;
	struct kernel_binary *module;

	if (g_strv_length(fields) < 6)
		return NULL;
	module = g_new0(struct kernel_binary, 1);
	module->path = g_strdup_printf("[%s]", fields[0]);
	module->start = g_ascii_strtoull(fields[5], NULL, 16);
	module->end = module->start + g_ascii_strtoull(fields[1], NULL, 10);
	notes = g_build_filename(symbols->sys, "module", fields[0], "notes/.note.gnu.build-id", NULL);
	read_build_id(notes, &module->identity);
	return module;
}

static GHashTable *read_modules(const KernelSymbols *symbols)
{
	GHashTable *modules = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, destroy_module);
	g_autofree char *path = g_build_filename(symbols->proc, "modules", NULL);
	g_autofree char *text = NULL;
	g_auto(GStrv) lines = g_strsplit(g_file_get_contents(path, &text, NULL, NULL) ? text : "", "\n", -1);

	for (char **line = lines; *line; line++) {
		struct kernel_binary *module = parse_module(symbols, *line);

		if (module)
			g_hash_table_replace(modules, module->path, module);
	}
	return modules;
}

static gboolean differs(void *path, void *data, void *others)
{
	const struct kernel_binary *module = data, *other = g_hash_table_lookup(others, path);

	return !other || other->start != module->start ||
	       !g_str_equal(other->identity.build_id, module->identity.build_id);
}

/* "address type name", and for a module a tab and "[module]" */
static void parse_symbol(KernelSymbols *symbols, char *line)
{
	struct symbol symbol = { .address = strtoull(line, &line, 16), .binary = &symbols->core };
	char *name, *owner;

	if (!symbol.address || line[0] != ' ' || !line[1] || line[2] != ' ')
		return;
	name = g_strchomp(line + 3);
	owner = strchr(name, '\t');
	if (owner) {
		*owner++ = '\0';
		symbol.binary = g_hash_table_lookup(symbols->modules, owner);
	} else if (g_str_equal(name, "_stext")) {
		symbols->core.start = symbol.address;
	} else if (g_str_equal(name, "_etext")) {
		symbols->core.end = symbol.address;
	}

	/* Data, which _etext can count as; padding before a function; and Arm's marks of code and data. */
	if (!strchr("tTwW", line[1]) || g_str_has_prefix(name, "__pfx_") || *name == '$')
		return;
	symbol.name = g_string_chunk_insert(symbols->names, name);
	g_array_append_val(symbols->functions, symbol);
}

/* Among aliases: a function before the linker's mark of a section's edge, and then the fewest underscores in front. */
static int rank(const char *name)
{
	gboolean is_mark = *name == '_' && (g_str_has_suffix(name, "text") || g_str_has_suffix(name, "_start") ||
					    g_str_has_suffix(name, "_end") || g_str_has_prefix(name, "__start_"));

	return (int)MIN(strspn(name, "_"), 3) + 4 * is_mark;
}

/* The best alias comes last, where a search ends. */
static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	return rank(b->name) - rank(a->name);
}

static void load(KernelSymbols *symbols, GHashTable *modules)
{
	g_autofree char *path = g_build_filename(symbols->proc, "kallsyms", NULL);
	g_autofree char *notes = g_build_filename(symbols->sys, "kernel/notes", NULL);
	FILE *kallsyms = fopen(path, "re");
	char line[1024];

	g_clear_pointer(&symbols->modules, g_hash_table_unref);
	symbols->modules = modules;
	symbols->loaded = symbols->checked = TRUE;
	g_array_set_size(symbols->functions, 0);
	g_string_chunk_clear(symbols->names);
	read_build_id(notes, &symbols->core.identity);
	if (!kallsyms)
		return;

	while (fgets(line, sizeof(line), kallsyms))
		parse_symbol(symbols, line);
	fclose(kallsyms);
	g_array_sort(symbols->functions, compare_symbols);
}

static void need_core(KernelSymbols *symbols)
{
	if (!symbols->loaded)
		load(symbols, read_modules(symbols));
}

static void need_modules(KernelSymbols *symbols)
{
	g_autoptr(GHashTable) modules = NULL;

	need_core(symbols);
	if (symbols->checked || !symbols->core.start)
		return;
	symbols->checked = TRUE;
	modules = read_modules(symbols);
	if (g_hash_table_size(modules) != g_hash_table_size(symbols->modules) ||
	    g_hash_table_find(modules, differs, symbols->modules))
		load(symbols, g_steal_pointer(&modules));
}

void kernel_symbols_doubt(KernelSymbols *symbols)
{
	symbols->checked = FALSE;
}

static gboolean contains(const struct kernel_binary *binary, guint64 address)
{
	return binary && address >= binary->start && address < binary->end;
}

static const struct symbol *search(const KernelSymbols *symbols, guint64 address)
{
	const struct symbol *all = (const struct symbol *)symbols->functions->data;
	guint low = 0, high = symbols->functions->len;

	while (low < high) {
		guint middle = (low + high) / 2;

		if (all[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && contains(all[low - 1].binary, address) ? &all[low - 1] : NULL;
}

const struct kernel_binary *kernel_symbols_locate(KernelSymbols *symbols, guint64 address)
{
	const struct symbol *symbol;

	need_core(symbols);
	if (contains(&symbols->core, address))
		return &symbols->core;
	need_modules(symbols);
	symbol = search(symbols, address);
	return symbol ? symbol->binary : NULL;
}

gboolean kernel_symbols_hidden(KernelSymbols *symbols)
{
	need_core(symbols);
	return !symbols->core.start;
}

const char *kernel_symbols_find(KernelSymbols *symbols, const char *path, const char *build_id, guint64 offset)
{
	const struct kernel_binary *binary = &symbols->core;
	const struct symbol *symbol;

	need_core(symbols);
	if (!g_str_equal(path, PATH_KERNEL)) {
		need_modules(symbols);
		binary = g_hash_table_lookup(symbols->modules, path);
	}
	if (!binary || !g_str_equal(binary->identity.build_id, build_id))
		return NULL;
	symbol = search(symbols, binary->start + offset);
	return symbol && symbol->binary == binary ? symbol->name : NULL;
}
