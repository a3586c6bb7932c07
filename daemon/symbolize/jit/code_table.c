// SPDX-License-Identifier: GPL-2.0
/*
 * Code is filed by size into levels, and within a level by its start into buckets that are at least as long as it is.
 * So an address has to be sought in two buckets of each level. A bucket is a list, with the newest first.
 */
#include "daemon/symbolize/jit/code_table.h"

#include <string.h>

#define LEVELS		  7
#define LEVEL_BITS(level) (8 + 4 * (level))
#define FOR_EVER	  G_MAXUINT64
/* Of one search. An address with a longer history is in doubt. */
#define MAX_STEPS 4096
/* What nobody will ask for is dropped once the table has doubled and grown by this much. */
#define SLACK_BYTES ((gsize)1 << 20)
/* Of malloc() and the containers, for each piece of code. */
#define OVERHEAD_BYTES 48

struct code {
	guint64 bucket;
	struct code *older;
	guint64 serial;
	guint64 start, size;
	struct time_span came;
	guint64 gone_ns;
	gsize bytes;
	const char *name;
	gboolean is_overlaid; /* while it was retired, so it cannot come back in its old place in the order */
	guint line_count;
	struct code_line lines[]; /* and then the texts */
};

struct code_table {
	GMutex lock;
	GPtrArray *codes; /* oldest first */
	GHashTable *buckets;
	guint used_levels; /* a bit for each */
	guint64 serial;
	guint64 retired_ns, forget_before_ns;
	gsize bytes, tidy_bytes;
	gboolean has_overflowed;
};

/* The code that covers an address, from the newest to the oldest. */
struct search {
	guint64 address;
	struct code *heads[2 * LEVELS];
	guint count, steps;
};

static gssize total_bytes; /* atomic */

static guint64 bucket_of(guint level, guint64 address)
{
	return (address >> LEVEL_BITS(level)) * LEVELS + level;
}

static void file_code(CodeTable *table, struct code *code)
{
	guint level = 0;

	while (code->size > (guint64)1 << LEVEL_BITS(level))
		level++;
	table->used_levels |= 1U << level;
	code->bucket = bucket_of(level, code->start);
	code->older = g_hash_table_lookup(table->buckets, code);
	g_hash_table_add(table->buckets, code);
	g_ptr_array_add(table->codes, code);
}

static struct search search_begin(const CodeTable *table, guint64 address)
{
	struct search search = { .address = address };

	for (guint i = 0; i < 2 * LEVELS; i++) {
		guint64 bucket = bucket_of(i / 2, address) - (guint64)(i % 2) * LEVELS;
		struct code *head =
			table->used_levels >> i / 2 & 1 ? g_hash_table_lookup(table->buckets, &bucket) : NULL;

		if (head)
			search.heads[search.count++] = head;
	}
	return search;
}

static struct code *search_next(struct search *search)
{
	while (search->count && search->steps++ < MAX_STEPS) {
		guint newest = 0;
		struct code *code;

		for (guint i = 1; i < search->count; i++)
			if (search->heads[i]->serial > search->heads[newest]->serial)
				newest = i;
		code = search->heads[newest];
		search->heads[newest] = code->older ?: search->heads[--search->count];
		if (search->address - code->start < code->size)
			return code;
	}
	return NULL;
}

static struct code *newest_at(const CodeTable *table, guint64 address)
{
	struct search search = search_begin(table, address);

	return search_next(&search);
}

static gboolean was_covered(const CodeTable *table, const struct code *code, guint64 address)
{
	const struct code *newest = newest_at(table, address);

	return newest && newest != code && newest->came.until_ns < table->forget_before_ns;
}

static gboolean is_obsolete(const CodeTable *table, const struct code *code)
{
	return code->gone_ns < table->forget_before_ns ||
	       (was_covered(table, code, code->start) && was_covered(table, code, code->start + code->size - 1));
}

static void account(CodeTable *table, gssize bytes)
{
	table->bytes += bytes;
	g_atomic_pointer_add(&total_bytes, bytes);
}

/* Drops the first @oldest, and all that is obsolete. */
static void tidy(CodeTable *table, guint oldest)
{
	g_autoptr(GPtrArray) all = table->codes;
	g_autofree gboolean *drops = g_new(gboolean, all->len);

	for (guint i = 0; i < all->len; i++)
		drops[i] = i < oldest || is_obsolete(table, all->pdata[i]);

	table->codes = g_ptr_array_new();
	g_hash_table_remove_all(table->buckets);
	for (guint i = 0; i < all->len; i++) {
		struct code *code = all->pdata[i];

		if (drops[i]) {
			account(table, -(gssize)code->bytes);
			g_free(code);
		} else {
			file_code(table, code);
		}
	}
	table->tidy_bytes = 2 * table->bytes + SLACK_BYTES;
}

static void make_room(CodeTable *table)
{
	if (table->bytes > CODE_MAX_TABLE_BYTES || (gsize)g_atomic_pointer_get(&total_bytes) > CODE_MAX_TOTAL_BYTES) {
		table->has_overflowed = TRUE;
		tidy(table, (table->codes->len + 1) / 2);
	} else if (table->bytes > table->tidy_bytes) {
		tidy(table, 0);
	}
}

static gsize text_bytes(const char *text)
{
	return strnlen(text, CODE_MAX_NAME_BYTES) + 1;
}

static const char *append_text(char **end, const char *text)
{
	const char *copy = memcpy(*end, text, text_bytes(text) - 1);

	*end += text_bytes(text);
	(*end)[-1] = '\0';
	return copy;
}

static gboolean begins_file(const struct code_report *report, guint line)
{
	return !line || strncmp(report->lines[line].file, report->lines[line - 1].file, CODE_MAX_NAME_BYTES) != 0;
}

static void add_code(CodeTable *table, const struct code_report *report)
{
	gsize bytes = sizeof(struct code) + report->line_count * sizeof(struct code_line) + text_bytes(report->name);
	struct code *code;
	char *texts;

	for (guint i = 0; i < report->line_count; i++)
		bytes += begins_file(report, i) ? text_bytes(report->lines[i].file) : 0;
	code = g_malloc(bytes);
	*code = (struct code){ .serial = ++table->serial,
			       .start = report->start,
			       .size = report->size,
			       .came = report->came,
			       .gone_ns = FOR_EVER,
			       .bytes = bytes + OVERHEAD_BYTES,
			       .line_count = report->line_count };

	texts = (char *)(code->lines + code->line_count);
	code->name = append_text(&texts, report->name);
	for (guint i = 0; i < report->line_count; i++) {
		code->lines[i] = report->lines[i];
		code->lines[i].file =
			begins_file(report, i) ? append_text(&texts, report->lines[i].file) : code->lines[i - 1].file;
	}

	account(table, (gssize)code->bytes);
	file_code(table, code);
	make_room(table);
}

/* Brings back retired code that @report repeats. Any other that it begins in must lie above it, if that comes again. */
static gboolean revive(CodeTable *table, const struct code_report *report)
{
	struct search search = search_begin(table, report->start);
	struct code *code = search_next(&search);
	gboolean is_same = code && code->gone_ns == table->retired_ns && !code->is_overlaid &&
			   code->start == report->start && code->size == report->size &&
			   !strncmp(code->name, report->name, CODE_MAX_NAME_BYTES);

	if (is_same)
		code->gone_ns = FOR_EVER;
	for (; code; code = search_next(&search))
		code->is_overlaid |= code->gone_ns == table->retired_ns;
	return is_same;
}

gboolean code_table_add(CodeTable *table, const struct code_report *report)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&table->lock);

	if (!report->size)
		return TRUE;
	if (report->size > CODE_MAX_SIZE || report->size > G_MAXUINT64 - report->start || !*report->name)
		return FALSE;

	if (!table->retired_ns || !revive(table, report))
		add_code(table, report);
	return TRUE;
}

void code_table_move(CodeTable *table, guint64 from, guint64 to, struct time_span when)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&table->lock);
	struct code *code = newest_at(table, from);

	if (!code || code->start != from || code->gone_ns != FOR_EVER || code->size > G_MAXUINT64 - to)
		return;
	code->gone_ns = when.until_ns;
	add_code(table, &(struct code_report){ to, code->size, when, code->name, code->lines, code->line_count });
}

void code_table_retire(CodeTable *table, guint64 time_ns)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&table->lock);

	table->retired_ns = MAX(time_ns, table->retired_ns + 1);
	for (guint i = 0; i < table->codes->len; i++) {
		struct code *code = table->codes->pdata[i];

		code->gone_ns = MIN(code->gone_ns, table->retired_ns);
	}
}

void code_table_allow_forgetting(CodeTable *table, guint64 time_ns)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&table->lock);

	table->forget_before_ns = time_ns;
}

gboolean code_table_has_overflowed(CodeTable *table)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&table->lock);

	return table->has_overflowed;
}

/* Returns whether @change_ns has come by @time_ns, and keeps @valid on that side of it. */
static gboolean has_passed(guint64 change_ns, guint64 time_ns, struct time_span *valid)
{
	if (change_ns <= time_ns)
		valid->from_ns = MAX(valid->from_ns, change_ns);
	else
		valid->until_ns = MIN(valid->until_ns, change_ns);
	return change_ns <= time_ns;
}

static void copy_name(const struct code *code, guint64 address, CodeName *name)
{
	guint low = 0, high = code->line_count;

	while (low < high) {
		guint middle = (low + high) / 2;

		if (code->lines[middle].offset <= address - code->start)
			low = middle + 1;
		else
			high = middle;
	}
	*name = (CodeName){ .name = g_strdup(code->name) };
	if (low && code->lines[low - 1].number) {
		name->file = g_strdup(code->lines[low - 1].file);
		name->line = code->lines[low - 1].number;
	}
}

enum code_finding code_table_find(CodeTable *table, guint64 address, guint64 time_ns, CodeName *name,
				  struct time_span *valid)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&table->lock);
	struct search search = search_begin(table, address);
	const struct code *found = NULL, *next_to_come = NULL;

	/* All that may have been there, down to the first that surely was, must agree. */
	for (const struct code *code; (code = search_next(&search));) {
		if (!has_passed(code->came.from_ns, time_ns, valid)) {
			next_to_come = code;
			continue;
		}
		if (!has_passed(code->gone_ns, time_ns, valid)) {
			if (found && !g_str_equal(found->name, code->name))
				return CODE_IN_DOUBT;
			found = found ?: code;
		}
		if (has_passed(code->came.until_ns, time_ns, valid))
			break;
	}
	if (search.steps > MAX_STEPS)
		return CODE_IN_DOUBT;

	if (!found && next_to_come && next_to_come->came.from_ns < next_to_come->came.until_ns)
		found = next_to_come;
	if (found)
		copy_name(found, address, name);
	return found ? CODE_NAMED : CODE_UNLISTED;
}

CodeTable *code_table_create(void)
{
	CodeTable *table = g_new0(CodeTable, 1);

	g_mutex_init(&table->lock);
	table->codes = g_ptr_array_new();
	table->buckets = g_hash_table_new(g_int64_hash, g_int64_equal);
	table->tidy_bytes = SLACK_BYTES;
	return table;
}

void code_table_destroy(CodeTable *table)
{
	tidy(table, table->codes->len);
	g_ptr_array_unref(table->codes);
	g_hash_table_unref(table->buckets);
	g_mutex_clear(&table->lock);
	g_free(table);
}

void code_name_deinit(CodeName *name)
{
	g_clear_pointer(&name->name, g_free);
	g_clear_pointer(&name->file, g_free);
}
