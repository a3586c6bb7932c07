// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/indexer/writer.h"

#include <string.h>

#include "daemon/symbolize/indexer/demangle.h"
#include "lib/intern.h"

#define MAX_STRING_BYTES (16 << 10)
/* In a symbol's priority. */
#define HAS_SIZE  (G_GUINT64_CONSTANT(1) << 63)
#define HAS_DWARF (1U << 8)

/* A claim on a span. Its values are the fields that follow the start in a row of its table. */
struct claim {
	struct span span;
	guint32 values[2];
	guint64 priority;
};

struct names {
	guint32 name, linkage_name;
};

struct index_writer {
	struct index_header header;
	GArray *claims[INDEX_LINES + 1];
	gboolean is_go;
	GArray *scopes;
	GString *strings;
	Intern *texts;
	GArray *text_offsets; /* by id in texts - 1 */
	Intern *mangled;
	GArray *demangled; /* of struct names, by id in mangled - 1 */
};

IndexWriter *index_writer_create(void)
{
	IndexWriter *writer = g_new0(IndexWriter, 1);

	memcpy(writer->header.magic, INDEX_MAGIC, sizeof(writer->header.magic));
	writer->header.version = INDEX_VERSION;
	for (gsize i = 0; i < G_N_ELEMENTS(writer->claims); i++)
		writer->claims[i] = g_array_new(FALSE, FALSE, sizeof(struct claim));
	writer->scopes = g_array_new(FALSE, TRUE, sizeof(struct index_scope));
	g_array_set_size(writer->scopes, 1);
	writer->strings = g_string_new_len("", 1);
	writer->texts = intern_create();
	writer->text_offsets = g_array_new(FALSE, FALSE, sizeof(guint32));
	writer->mangled = intern_create();
	writer->demangled = g_array_new(FALSE, FALSE, sizeof(struct names));
	return writer;
}

void index_writer_destroy(IndexWriter *writer)
{
	for (gsize i = 0; i < G_N_ELEMENTS(writer->claims); i++)
		g_array_unref(writer->claims[i]);
	g_array_unref(writer->scopes);
	g_string_free(writer->strings, TRUE);
	intern_destroy(writer->texts);
	g_array_unref(writer->text_offsets);
	intern_destroy(writer->mangled);
	g_array_unref(writer->demangled);
	g_free(writer);
}

struct index_header *index_writer_header(IndexWriter *writer)
{
	return &writer->header;
}

void index_writer_complain(IndexWriter *writer, const char *format, ...)
{
	g_autofree char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	if (!writer->header.problem)
		writer->header.problem = index_writer_add_string(writer, text);
}

guint32 index_writer_add_string(IndexWriter *writer, const char *text)
{
	gsize length = text ? strnlen(text, MAX_STRING_BYTES) : 0;
	guint32 id, offset = writer->strings->len;

	if (!length)
		return 0;
	id = intern_add(writer->texts, text, length);
	if (id > writer->text_offsets->len) {
		g_array_append_val(writer->text_offsets, offset);
		g_string_append_len(writer->strings, text, (gssize)length);
		g_string_append_c(writer->strings, '\0');
	}
	return g_array_index(writer->text_offsets, guint32, id - 1);
}

guint32 index_writer_add_scope(IndexWriter *writer, struct index_scope scope)
{
	g_array_append_val(writer->scopes, scope);
	return writer->scopes->len - 1;
}

static struct names read_symbol_once(IndexWriter *writer, const char *linkage_name)
{
	guint32 id = intern_add(writer->mangled, linkage_name, strlen(linkage_name) + 1);

	if (id > writer->demangled->len) {
		g_autofree char *whole = writer->is_go ? NULL : demangle_part(linkage_name);
		g_autofree char *name = demangle(whole ?: linkage_name);
		struct names names = { index_writer_add_string(writer, name ?: whole),
				       name || whole ? index_writer_add_string(writer, linkage_name) : 0 };

		g_array_append_val(writer->demangled, names);
	}
	return g_array_index(writer->demangled, struct names, id - 1);
}

void index_writer_expect_go(IndexWriter *writer)
{
	writer->is_go = TRUE;
}

void index_writer_name_scope(IndexWriter *writer, guint32 scope, const char *linkage_name, const char *name)
{
	struct index_scope *named = &g_array_index(writer->scopes, struct index_scope, scope);
	struct names names = linkage_name ? read_symbol_once(writer, linkage_name) : (struct names){};

	if (!names.name) {
		names.name = index_writer_add_string(writer, name ?: linkage_name);
		names.linkage_name = index_writer_add_string(writer, linkage_name);
	}
	named->name = names.name;
	named->linkage_name = names.linkage_name == names.name ? 0 : names.linkage_name;
}

static void add_claim(IndexWriter *writer, enum index_table table, struct claim claim)
{
	if (claim.span.start < claim.span.end)
		g_array_append_val(writer->claims[table], claim);
}

static void add_named_claim(IndexWriter *writer, struct span span, const char *name, guint64 priority)
{
	guint32 scope = index_writer_add_scope(writer, (struct index_scope){});

	index_writer_name_scope(writer, scope, name, NULL);
	add_claim(writer, INDEX_SYMBOLS, (struct claim){ span, { scope }, priority });
}

/* Leaves room for HAS_DWARF. */
static guint64 spread(guint16 rank)
{
	return (rank & 0xff00) << 1 | (rank & 0xff);
}

void index_writer_add_symbol(IndexWriter *writer, struct span span, const char *name, guint16 rank)
{
	add_named_claim(writer, span, name, HAS_SIZE | (guint64)span.start << 24 | spread(rank));
}

void index_writer_add_label(IndexWriter *writer, struct span span, const char *name, guint16 rank)
{
	add_named_claim(writer, span, name, spread(rank));
}

void index_writer_add_range(IndexWriter *writer, struct span span, guint32 scope, guint depth)
{
	add_claim(writer, INDEX_RANGES, (struct claim){ span, { scope }, (guint64)depth << 32 | ~scope });
}

void index_writer_add_line(IndexWriter *writer, struct span span, guint32 file, guint32 number)
{
	add_claim(writer, INDEX_LINES, (struct claim){ span, { file, number }, ~writer->claims[INDEX_LINES]->len });
}

static int compare_claims(const void *left, const void *right)
{
	const struct claim *a = left, *b = right;

	return (a->span.start > b->span.start) - (a->span.start < b->span.start);
}

/* A label ends where the next symbol starts, and one within a function ends with that function. */
static void bound_labels(GArray *claims)
{
	struct claim *all = (struct claim *)claims->data;
	guint32 next = G_MAXUINT32, covered = 0;

	for (guint i = claims->len; i-- > 0;) {
		if (i + 1 < claims->len && all[i + 1].span.start > all[i].span.start)
			next = all[i + 1].span.start;
		if (!(all[i].priority & HAS_SIZE))
			all[i].span.end = MIN(all[i].span.end, next);
	}
	for (guint i = 0; i < claims->len; i++) {
		if (all[i].priority & HAS_SIZE)
			covered = MAX(covered, all[i].span.end);
		else if (all[i].span.start < covered)
			all[i].span.end = MIN(all[i].span.end, covered);
	}
}

/* Where equal functions share their code, the lines are those of one of them, so the name should be too. */
static void favour_described_aliases(IndexWriter *writer)
{
	const struct index_scope *scopes = (const struct index_scope *)writer->scopes->data;
	GArray *symbols = writer->claims[INDEX_SYMBOLS], *ranges = writer->claims[INDEX_RANGES];
	g_autoptr(Intern) described = intern_create();

	for (guint i = 0; i < ranges->len; i++) {
		const struct claim *range = &g_array_index(ranges, struct claim, i);
		guint32 key[] = { range->span.start, scopes[range->values[0]].name };

		if (!scopes[range->values[0]].caller)
			intern_add(described, key, sizeof(key));
	}
	for (guint i = 0; i < symbols->len; i++) {
		struct claim *symbol = &g_array_index(symbols, struct claim, i);
		guint32 key[] = { symbol->span.start, scopes[symbol->values[0]].name };

		if (intern_find(described, key, sizeof(key)))
			symbol->priority |= HAS_DWARF;
	}
}

/* A constructor's two symbols have one name. The later is its linkage name, as in LLVM's tools. */
static void drop_namesakes(IndexWriter *writer)
{
	const struct index_scope *scopes = (const struct index_scope *)writer->scopes->data;
	GArray *symbols = writer->claims[INDEX_SYMBOLS];

	for (guint i = 1; i < symbols->len; i++) {
		struct claim *later = &g_array_index(symbols, struct claim, i), *earlier = later - 1;

		if (earlier->span.start == later->span.start && earlier->span.end == later->span.end &&
		    earlier->priority == later->priority &&
		    scopes[earlier->values[0]].name == scopes[later->values[0]].name)
			earlier->span.end = earlier->span.start;
	}
}

/* Drops the claims that have ended by @at, and returns the strongest of the rest. */
static const struct claim *strongest_at(GPtrArray *open, guint32 at)
{
	const struct claim *best = NULL;
	guint kept = 0;

	for (guint i = 0; i < open->len; i++) {
		const struct claim *claim = open->pdata[i];

		if (claim->span.end <= at)
			continue;
		open->pdata[kept++] = open->pdata[i];
		if (!best || claim->priority > best->priority)
			best = claim;
	}
	g_ptr_array_set_size(open, (int)kept);
	return best;
}

/* Sweeps over the sorted claims, and writes a row wherever the winner's values change. */
static void append_rows(GByteArray *out, GArray *claims, gsize row_bytes)
{
	g_autoptr(GPtrArray) open = g_ptr_array_new();
	const struct claim *best = NULL;
	guint32 row[3] = {};
	guint next = 0;

	while (best || next < claims->len) {
		guint32 at = best ? best->span.end : G_MAXUINT32;
		guint32 values[2] = {};

		if (next < claims->len)
			at = MIN(at, g_array_index(claims, struct claim, next).span.start);
		while (next < claims->len && g_array_index(claims, struct claim, next).span.start == at)
			g_ptr_array_add(open, &g_array_index(claims, struct claim, next++));

		best = strongest_at(open, at);
		if (best)
			memcpy(values, best->values, sizeof(values));
		if (values[0] == row[1] && values[1] == row[2])
			continue;
		row[0] = at;
		memcpy(row + 1, values, sizeof(values));
		g_byte_array_append(out, (const guint8 *)row, row_bytes);
	}
}

GBytes *index_writer_finish(IndexWriter *writer)
{
	g_autoptr(GByteArray) out = g_byte_array_new();
	struct index_header *header = &writer->header;
	gsize scope_bytes = writer->scopes->len * sizeof(struct index_scope);

	favour_described_aliases(writer);
	g_byte_array_set_size(out, sizeof(*header));
	for (guint table = 0; table < G_N_ELEMENTS(writer->claims); table++) {
		guint before = out->len;

		g_array_sort(writer->claims[table], compare_claims);
		if (table == INDEX_SYMBOLS) {
			bound_labels(writer->claims[table]);
			drop_namesakes(writer);
		}
		append_rows(out, writer->claims[table],
			    table == INDEX_LINES ? sizeof(struct index_line) : sizeof(struct index_range));
		header->table_bytes[table] = out->len - before;
	}
	if (out->len + scope_bytes + writer->strings->len > INDEX_MAX_BYTES)
		return NULL;

	header->table_bytes[INDEX_SCOPES] = scope_bytes;
	g_byte_array_append(out, (const guint8 *)writer->scopes->data, scope_bytes);
	header->table_bytes[INDEX_STRINGS] = writer->strings->len;
	g_byte_array_append(out, (const guint8 *)writer->strings->str, writer->strings->len);
	memcpy(out->data, header, sizeof(*header));
	return g_byte_array_free_to_bytes(g_steal_pointer(&out));
}
