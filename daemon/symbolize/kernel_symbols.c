// SPDX-License-Identifier: GPL-2.0
/* One lock guards everything but is_stale. It is held while /proc/kallsyms is read, so lookups wait for that. */
#include "daemon/symbolize/kernel_symbols.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_TABLES 2048
/* A module's arrival or end shifts the lines of /proc/kallsyms, so a reading that one disturbs is done again. */
#define MAX_ATTEMPTS 3

/* It has no size, and reaches to the next. */
struct symbol {
	guint32 offset;
	guint32 name; /* in the table's names; 0 for what only ends the symbol before it */
};

/* Of one binary. Offsets do not depend on where a module is loaded. */
struct table {
	GArray *symbols; /* by offset */
	GString *names;
};

struct kernel_symbols {
	char *proc, *sys;
	GThreadPool *reader;
	gint is_stale; /* atomic */

	GMutex lock;
	struct kernel_binary core;
	GHashTable *tables; /* by key_of() */
};

/* One pass over /proc/kallsyms. */
struct reading {
	KernelSymbols *symbols;
	const GArray *modules;
	GHashTable *tables; /* struct kernel_binary -> table, for those that are wanted */
};

static struct table *create_table(void)
{
	struct table *table = g_new(struct table, 1);

	*table = (struct table){ g_array_new(FALSE, FALSE, sizeof(struct symbol)), g_string_new_len("", 1) };
	return table;
}

static void destroy_table(void *data)
{
	struct table *table = data;

	g_array_unref(table->symbols);
	g_string_free(table->names, TRUE);
	g_free(table);
}

static char *key_of(const char *path, const char *build_id)
{
	return g_strconcat(path, build_id, NULL);
}

static void add_symbol(const struct reading *reading, const struct kernel_binary *binary, guint64 address,
		       const char *name)
{
	struct table *table = g_hash_table_lookup(reading->tables, binary);
	struct symbol symbol;

	if (!table)
		return;
	symbol = (struct symbol){ address - binary->start, name ? table->names->len : 0 };
	g_array_append_val(table->symbols, symbol);
	if (name)
		g_string_append_len(table->names, name, (gssize)strlen(name) + 1);
}

/* The kernel's own symbols come in order of address, and those at one address in any order. */
static void add_core_symbol(const struct reading *reading, guint64 address, const char *name, gboolean is_code)
{
	struct kernel_binary *core = &reading->symbols->core;
	struct table *table = g_hash_table_lookup(reading->tables, core);

	if (!table || core->end)
		return;
	if (address != core->start && !g_str_equal(core->path, PATH_KERNEL)) {
		core->start = address;
		g_array_set_size(table->symbols, 0);
	}
	if (g_str_equal(name, "_stext"))
		strcpy(core->path, PATH_KERNEL);
	if (g_str_equal(name, "_etext"))
		core->end = address;
	else if (is_code)
		add_symbol(reading, core, address, name);
}

/* "address type name", and for a module a tab and "[module]". FALSE if addresses are hidden. */
static gboolean parse_symbol(const struct reading *reading, char *line)
{
	guint64 address = strtoull(line, &line, 16);
	char *name, *owner;
	gboolean is_code;

	if (line[0] != ' ' || !line[1] || line[2] != ' ')
		return TRUE;
	name = g_strchomp(line + 3);
	owner = strstr(name, "\t[");
	/* Padding before a function, Arm's marks of code and data, and an assembler's own labels. */
	if (g_str_has_prefix(name, "__pfx_") || *name == '$' || g_str_has_prefix(name, ".L"))
		return TRUE;
	if (!address)
		return !g_str_equal(name, "_stext");

	is_code = strchr("tTwW", line[1]) != NULL;
	if (owner) {
		const struct kernel_binary *module = kernel_modules_find(reading->modules, address);

		*owner = '\0';
		owner += 2;
		owner[strcspn(owner, "]")] = '\0';
		/* What follows a module's code is data, or code that the kernel has generated. */
		if (module)
			add_symbol(reading, module, address, is_code && g_str_equal(module->name, owner) ? name : NULL);
	} else {
		add_core_symbol(reading, address, name, is_code);
	}
	return TRUE;
}

/* Among aliases: a function before the linker's mark of a section's edge, and then the fewest underscores in front. */
static int rank(const char *name)
{
	gboolean is_mark = *name == '_' && (g_str_has_suffix(name, "text") || g_str_has_suffix(name, "_start") ||
					    g_str_has_suffix(name, "_end") || g_str_has_prefix(name, "__start_"));
	gboolean is_entry = g_str_equal(name, "init_module") || g_str_equal(name, "cleanup_module");

	return *name ? (int)MIN(strspn(name, "_"), 3) + 4 * (is_mark || is_entry) : G_MAXINT8;
}

/* The best alias comes last, where a search ends. */
static int compare_symbols(const void *left, const void *right, void *names)
{
	const struct symbol *a = left, *b = right;

	if (a->offset != b->offset)
		return a->offset < b->offset ? -1 : 1;
	return rank((char *)names + b->name) - rank((char *)names + a->name);
}

/*
 * Nothing tells where a module's code ends, and from Linux 6.4 on its data lies apart, so generated code may follow.
 * But the code takes whole pages, so the page on which its last function begins is its own.
 */
static void end_last_function(struct table *table)
{
	guint32 last = 0;

	for (guint i = 0; i < table->symbols->len; i++) {
		const struct symbol *symbol = &g_array_index(table->symbols, struct symbol, i);

		if (symbol->name)
			last = MAX(last, symbol->offset);
	}
	g_array_append_vals(table->symbols, &(struct symbol){ .offset = (last | (getpagesize() - 1)) + 1 }, 1);
}

static void keep_table(const struct reading *reading, const struct kernel_binary *binary)
{
	struct table *table = g_hash_table_lookup(reading->tables, binary);

	if (!table || !table->symbols->len)
		return;
	g_hash_table_steal(reading->tables, binary);
	if (binary != &reading->symbols->core)
		end_last_function(table);
	g_array_sort_with_data(table->symbols, compare_symbols, table->names->str);
	g_hash_table_replace(reading->symbols->tables, key_of(binary->path, binary->identity.build_id), table);
}

static void read_kallsyms(const struct reading *reading)
{
	KernelSymbols *symbols = reading->symbols;
	g_autofree char *path = g_build_filename(symbols->proc, "kallsyms", NULL);
	g_autofree char *notes = g_build_filename(symbols->sys, "kernel/notes", NULL);
	FILE *kallsyms = fopen(path, "re");
	char line[1024], buffer[16 << 10];

	if (!kallsyms)
		return;
	setvbuf(kallsyms, buffer, _IOFBF, sizeof(buffer));
	while (fgets(line, sizeof(line), kallsyms) && parse_symbol(reading, line))
		continue;
	fclose(kallsyms);

	if (symbols->core.end && g_hash_table_contains(reading->tables, &symbols->core)) {
		kernel_binary_read_notes(&symbols->core, notes);
		keep_table(reading, &symbols->core);
	}
}

static gboolean are_same_modules(const GArray *before, const GArray *after)
{
	for (guint i = 0; i < before->len; i++)
		if (!kernel_modules_have(after, &g_array_index(before, struct kernel_binary, i)))
			return FALSE;
	return before->len == after->len;
}

static gboolean is_module(void *key, void *table G_GNUC_UNUSED, void *unused G_GNUC_UNUSED)
{
	return !g_str_has_prefix(key, PATH_KERNEL);
}

/* FALSE if it must be done again. */
static gboolean read_missing_tables(KernelSymbols *symbols)
{
	g_autoptr(GArray) modules = kernel_modules_read(symbols->proc, symbols->sys, NULL), after = NULL;
	g_autoptr(GHashTable) tables = g_hash_table_new_full(NULL, NULL, NULL, destroy_table);
	struct reading reading = { symbols, modules, tables };

	if (g_hash_table_size(symbols->tables) > MAX_TABLES)
		g_hash_table_foreach_remove(symbols->tables, is_module, NULL);
	if (!symbols->core.end)
		g_hash_table_insert(tables, &symbols->core, create_table());
	for (guint i = 0; i < modules->len; i++) {
		struct kernel_binary *module = &g_array_index(modules, struct kernel_binary, i);
		g_autofree char *key = key_of(module->path, module->identity.build_id);

		if (!g_hash_table_contains(symbols->tables, key))
			g_hash_table_insert(tables, module, create_table());
	}
	if (!g_hash_table_size(tables))
		return TRUE;

	read_kallsyms(&reading);
	after = kernel_modules_read(symbols->proc, symbols->sys, NULL);
	if (!are_same_modules(modules, after))
		return FALSE;
	for (guint i = 0; i < modules->len; i++)
		keep_table(&reading, &g_array_index(modules, struct kernel_binary, i));
	return TRUE;
}

static GMutexLocker *lock_when_fresh(KernelSymbols *symbols)
{
	GMutexLocker *locker = g_mutex_locker_new(&symbols->lock);

	if (g_atomic_int_compare_and_exchange(&symbols->is_stale, TRUE, FALSE))
		for (int attempt = 0; attempt < MAX_ATTEMPTS && !read_missing_tables(symbols); attempt++)
			continue;
	return locker;
}

static void refresh(void *symbols, void *unused G_GNUC_UNUSED)
{
	g_mutex_locker_free(lock_when_fresh(symbols));
}

KernelSymbols *kernel_symbols_create(const char *proc, const char *sys)
{
	KernelSymbols *symbols = g_new0(KernelSymbols, 1);

	symbols->proc = g_strdup(proc);
	symbols->sys = g_strdup(sys);
	symbols->is_stale = TRUE;
	symbols->reader = g_thread_pool_new(refresh, NULL, 1, TRUE, NULL);
	symbols->tables = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, destroy_table);
	g_mutex_init(&symbols->lock);
	return symbols;
}

void kernel_symbols_destroy(KernelSymbols *symbols)
{
	g_thread_pool_free(symbols->reader, TRUE, TRUE);
	g_hash_table_unref(symbols->tables);
	g_mutex_clear(&symbols->lock);
	g_free(symbols->proc);
	g_free(symbols->sys);
	g_free(symbols);
}

void kernel_symbols_read_soon(KernelSymbols *symbols)
{
	g_atomic_int_set(&symbols->is_stale, TRUE);
	if (!g_thread_pool_unprocessed(symbols->reader))
		g_thread_pool_push(symbols->reader, symbols, NULL);
}

const struct kernel_binary *kernel_symbols_core(KernelSymbols *symbols)
{
	g_autoptr(GMutexLocker) locker = lock_when_fresh(symbols);

	return symbols->core.end ? &symbols->core : NULL;
}

char *kernel_symbols_find(KernelSymbols *symbols, const char *path, const char *build_id, guint64 offset)
{
	guint64 start;

	return kernel_symbols_locate(symbols, path, build_id, offset, &start);
}

char *kernel_symbols_locate(KernelSymbols *symbols, const char *path, const char *build_id, guint64 offset,
			    guint64 *start)
{
	g_autoptr(GMutexLocker) locker = lock_when_fresh(symbols);
	g_autofree char *key = key_of(path, build_id);
	const struct table *table = g_hash_table_lookup(symbols->tables, key);
	const struct symbol *all = table ? (const struct symbol *)table->symbols->data : NULL;
	guint low = 0, high = table ? table->symbols->len : 0;

	while (low < high) {
		guint middle = (low + high) / 2;

		if (all[middle].offset <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	*start = low ? all[low - 1].offset : 0;
	return low && all[low - 1].name ? g_strdup(table->names->str + all[low - 1].name) : NULL;
}
