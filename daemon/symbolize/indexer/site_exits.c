// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/indexer/site_exits.h"

#include <unistd.h>

#include "daemon/symbolize/indexer/demangle.h"
#include "daemon/symbolize/indexer/flow.h"
#include "daemon/symbolize/indexer/quiet_functions.h"
#include "daemon/symbolize/indexer/site_list.h"

#define MAX_PIECES	256
#define MAX_PIECE_BYTES (16U << 20)
#define MAX_PADDING	64
#define ARRAY_SAMPLES	4

#define ADDRESS "0x%" G_GINT64_MODIFIER "x"

/* A function, or a part of one. */
struct piece {
	struct extent extent;
	GArray *flows;
};

struct walk {
	CodeMap *map;
	FlowDecoder *decoder;
	guint64 entry;
	GPtrArray *pieces;
	GArray *targets;      /* addresses that are reached, in the order found */
	GArray *jumps;	      /* of struct flow, each with its true target */
	GHashTable *arrivals; /* the offsets of those starts */
	GHashTable *exits;    /* offset -> enum row_kind */
	gboolean calls, departs;
	char *refusal, *caveat;
};

static G_GNUC_PRINTF(2, 3) void say_once(char **text, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	*text = *text ?: g_strdup_vprintf(format, arguments);
	va_end(arguments);
}

static gboolean holds(struct extent extent, guint64 address)
{
	return address >= extent.start && address < extent.end;
}

static void add_exit(struct walk *walk, guint64 address, enum row_kind kind)
{
	g_hash_table_insert(walk->exits, GUINT_TO_POINTER(code_map_offset(walk->map, address)), GUINT_TO_POINTER(kind));
	walk->calls |= kind != ROW_RETURN;
}

static void exit_at(struct walk *walk, const struct flow *flow, enum row_kind kind)
{
	if (flow->defies_probes)
		say_once(&walk->refusal, "the kernel cannot probe its exit at " ADDRESS, flow->address);
	/* A branch may not be taken, so the probe goes on the stub that it leads to. */
	add_exit(walk, flow->kind == FLOW_BRANCH && kind != ROW_JUMP ? flow->target : flow->address, kind);
}

static void lose_sight(struct walk *walk, const struct flow *flow, const char *symbol)
{
	g_autofree char *name = symbol ? demangle(symbol) : NULL;

	exit_at(walk, flow, ROW_DEPARTURE);
	walk->departs = TRUE;
	say_once(&walk->caveat, "may end in a jump %s%s, and such a call is timed only up to there, and has no retval",
		 symbol ? "to " : "through a pointer", name ?: symbol ?: "");
}

static void reach(struct walk *walk, const struct flow *flow, guint64 address)
{
	struct flow jump = *flow;

	jump.target = address;
	if (address == walk->entry)
		say_once(&walk->caveat, "may jump back to its first instruction, and is then timed from the last turn");
	else
		g_array_append_val(walk->jumps, jump);
	g_array_append_val(walk->targets, address);
}

static void follow_import(struct walk *walk, const struct flow *flow, const char *symbol)
{
	guint64 own = GPOINTER_TO_SIZE(g_hash_table_lookup(walk->map->exports, symbol));

	if (function_is_quiet(symbol, walk->map->cancels_threads))
		exit_at(walk, flow, ROW_CALLEE);
	else if (own)
		reach(walk, flow, own);
	else
		lose_sight(walk, flow, symbol);
}

static void follow_jump(struct walk *walk, const struct piece *piece, const struct flow *flow)
{
	const char *symbol = holds(piece->extent, flow->target)
				     ? NULL
				     : g_hash_table_lookup(walk->map->plt.stubs, GSIZE_TO_POINTER(flow->target));

	if (symbol)
		follow_import(walk, flow, symbol);
	else
		reach(walk, flow, flow->target);
}

static void follow_slot(struct walk *walk, const struct flow *flow)
{
	const char *symbol = g_hash_table_lookup(walk->map->plt.names, GSIZE_TO_POINTER(flow->target));
	guint64 own = GPOINTER_TO_SIZE(g_hash_table_lookup(walk->map->plt.addresses, GSIZE_TO_POINTER(flow->target)));

	if (symbol)
		follow_import(walk, flow, symbol);
	else if (own)
		reach(walk, flow, own);
	else
		lose_sight(walk, flow, NULL);
}

static gboolean is_array_of_labels(const struct walk *walk, const struct piece *piece, guint64 array)
{
	const struct elf_layout *layout = &walk->map->layout;

	for (guint64 i = 0; i < ARRAY_SAMPLES; i++) {
		guint64 label = 0;

		if (elf_layout_read_memory(layout, array + i * layout->word_bytes, &label, layout->word_bytes) &&
		    holds(piece->extent, label) && label != piece->extent.start)
			return TRUE;
	}
	return FALSE;
}

/* A function cannot leave while it has a frame. But some compilers do not tell the unwind table of an epilogue. */
static gboolean stays_within(const struct walk *walk, const struct piece *piece, const struct flow *flow)
{
	return flow->kind == FLOW_BY_SUM ||
	       (flow->kind == FLOW_BY_ARRAY && is_array_of_labels(walk, piece, flow->target)) ||
	       (!flow->follows_pop && code_map_has_frame(walk->map, flow->address));
}

/* As assembly may, into the next function. */
static void run_on(struct walk *walk, const struct piece *piece)
{
	struct extent next;

	for (guint64 address = piece->extent.end; address < piece->extent.end + MAX_PADDING; address++) {
		if (code_map_find(walk->map, address, &next)) {
			g_array_append_val(walk->targets, address);
			return;
		}
	}
}

static void follow_piece(struct walk *walk, const struct piece *piece)
{
	gboolean has_table = FALSE, has_end = FALSE;

	for (guint i = 0; i < piece->flows->len; i++) {
		const struct flow *flow = &g_array_index(piece->flows, struct flow, i);

		has_end |= flow->kind != FLOW_PLAIN && flow->kind != FLOW_PADDING && flow->kind != FLOW_BRANCH &&
			   flow->kind != FLOW_STACK;
		if (flow->kind == FLOW_CALL || flow->kind == FLOW_STACK)
			walk->calls = TRUE;
		else if (flow->kind == FLOW_RETURN)
			exit_at(walk, flow, ROW_RETURN);
		else if (flow->kind == FLOW_JUMP || flow->kind == FLOW_BRANCH)
			follow_jump(walk, piece, flow);
		else if (flow->kind == FLOW_BY_SLOT)
			follow_slot(walk, flow);
		else if (flow->kind > FLOW_BY_SLOT && stays_within(walk, piece, flow))
			has_table = TRUE;
		else if (flow->kind > FLOW_BY_SLOT)
			lose_sight(walk, flow, NULL);
	}
	if (has_table)
		code_map_list_cold_parts(walk->map, piece->extent.start, walk->targets);
	/* Nothing shows where a table leads. */
	walk->calls |= has_table;
	if (!has_end)
		run_on(walk, piece);
}

static gboolean decode_piece(struct walk *walk, const struct piece *piece)
{
	gsize size = MIN(piece->extent.end - piece->extent.start, MAX_PIECE_BYTES), known = 0;
	g_autofree guint8 *bytes = g_malloc(size);

	if (pread(walk->map->layout.fd, bytes, size, code_map_offset(walk->map, piece->extent.start)) == (ssize_t)size)
		known = flow_decode(walk->decoder, bytes, size, piece->extent.start, piece->flows);
	if (piece->extent.start + known != piece->extent.end)
		say_once(&walk->refusal, "its code at " ADDRESS " cannot be decoded", piece->extent.start + known);
	return !walk->refusal;
}

static const struct piece *find_piece(struct walk *walk, guint64 address)
{
	struct extent extent;
	struct piece *piece;

	for (guint i = walk->pieces->len; i-- > 0;) {
		piece = walk->pieces->pdata[i];
		if (holds(piece->extent, address))
			return piece;
	}
	if (!code_map_find(walk->map, address, &extent)) {
		say_once(&walk->refusal, "its code at " ADDRESS " has neither a size nor an unwind table", address);
		return NULL;
	}
	if (walk->pieces->len == MAX_PIECES) {
		say_once(&walk->refusal, "it leads on to over %d functions", MAX_PIECES);
		return NULL;
	}

	piece = g_new(struct piece, 1);
	*piece = (struct piece){ extent, g_array_new(FALSE, FALSE, sizeof(struct flow)) };
	g_ptr_array_add(walk->pieces, piece);
	if (!decode_piece(walk, piece))
		return NULL;
	follow_piece(walk, piece);
	return piece;
}

static int compare_landing(const void *key, const void *element)
{
	const struct flow *flow = element;
	guint64 address = *(const guint64 *)key;

	return address < flow->address ? -1 : address > flow->address + flow->is_locked;
}

static void walk_targets(struct walk *walk)
{
	for (guint i = 0; i < walk->targets->len && !walk->refusal; i++) {
		guint64 address = g_array_index(walk->targets, guint64, i);
		const struct piece *piece = find_piece(walk, address);

		if (piece &&
		    !bsearch(&address, piece->flows->data, piece->flows->len, sizeof(struct flow), compare_landing))
			say_once(&walk->refusal,
				 "a jump to " ADDRESS " lands within an instruction, so it may hold data", address);
	}
}

static gboolean may_be_called(struct walk *walk, const struct piece *piece, guint64 address)
{
	return piece && address == piece->extent.start && !g_array_index(piece->flows, struct flow, 0).defies_probes &&
	       !code_map_is_cold(walk->map, address) && !code_map_has_frame(walk->map, address);
}

/* See KSTROBE_EXIT_JUMP. A call that nothing can abandon needs none. */
static void mark_tail_calls(struct walk *walk)
{
	for (guint i = 0; i < walk->jumps->len && !walk->refusal; i++) {
		const struct flow *jump = &g_array_index(walk->jumps, struct flow, i);

		if (!may_be_called(walk, find_piece(walk, jump->target), jump->target))
			continue;
		g_hash_table_add(walk->arrivals, GUINT_TO_POINTER(code_map_offset(walk->map, jump->target)));
		exit_at(walk, jump, ROW_JUMP);
	}
}

static void add_text(GByteArray *list, enum row_kind kind, const char *text)
{
	site_list_add(list, (struct site_row){ .kind = kind }, (const char *[SITE_TEXTS]){ [TEXT_NAME] = text });
}

static void add_rows(GByteArray *list, const struct walk *walk)
{
	GHashTableIter each;
	void *offset, *kind;

	add_text(list, ROW_EXITS, walk->caveat);
	if (walk->departs && !walk->map->has_handlers && !walk->map->has_mangled_names)
		add_text(list, ROW_DEPARTS_FROM_C, NULL);
	for (g_hash_table_iter_init(&each, walk->arrivals); g_hash_table_iter_next(&each, &offset, NULL);)
		site_list_add(list, (struct site_row){ ROW_ARRIVAL, GPOINTER_TO_UINT(offset), 0 },
			      (const char *[SITE_TEXTS]){});
	for (g_hash_table_iter_init(&each, walk->exits); g_hash_table_iter_next(&each, &offset, &kind);)
		site_list_add(list, (struct site_row){ GPOINTER_TO_UINT(kind), GPOINTER_TO_UINT(offset), 0 },
			      (const char *[SITE_TEXTS]){});
}

static void destroy_piece(void *piece)
{
	g_array_unref(((struct piece *)piece)->flows);
	g_free(piece);
}

void site_exits_list(GByteArray *list, CodeMap *map, guint64 entry)
{
	g_autoptr(GPtrArray) pieces = g_ptr_array_new_with_free_func(destroy_piece);
	g_autoptr(GArray) targets = g_array_new(FALSE, FALSE, sizeof(guint64));
	g_autoptr(GArray) jumps = g_array_new(FALSE, FALSE, sizeof(struct flow));
	g_autoptr(GHashTable) arrivals = g_hash_table_new(NULL, NULL), exits = g_hash_table_new(NULL, NULL);
	struct walk walk = { .map = map,
			     .entry = entry,
			     .pieces = pieces,
			     .targets = targets,
			     .jumps = jumps,
			     .arrivals = arrivals,
			     .exits = exits };

	walk.decoder = map ? flow_decoder_create(map->layout.header.e_machine) : NULL;
	if (!walk.decoder) {
		add_text(list, ROW_REFUSAL, "its file's code cannot be decoded");
		return;
	}

	g_array_append_val(targets, entry);
	walk_targets(&walk);
	if (walk.calls)
		mark_tail_calls(&walk);
	/* Where a signal's handler may throw, even a function that calls nothing is unwound. */
	if (walk.refusal)
		add_text(list, ROW_REFUSAL, walk.refusal);
	else if (walk.calls || walk.caveat || map->has_handlers)
		add_rows(list, &walk);

	flow_decoder_destroy(walk.decoder);
	g_free(walk.refusal);
	g_free(walk.caveat);
}
