// SPDX-License-Identifier: GPL-2.0
#include "daemon/fdo/blocks.h"

#include "daemon/fdo/circulation.h"

/* Lengths, in instructions. */
#define TAKEN_LENGTH  2
#define BRANCH_LENGTH 2 /* of a conditional one, which is at times mispredicted */
/* Jump tables are not read. Their targets are mostly blocks that nothing else leads to, and seldom others. */
#define GUESSED_TARGET_LENGTH 20
/* Of a way in or out that the code does not show: a landing pad, a call that never returns, an endless loop. */
#define HIDDEN_WAY_LENGTH 100

/* The solver's time grows with the square of this. In a larger routine, each block has only its own samples. */
#define MAX_SOLVED_BLOCKS 20000

/* Each block is an arc, from the node IN() to OUT(). */
#define CALLERS	   0
#define JUMP_TABLE 1
#define IN(block)  (2 * (block) + 2)
#define OUT(block) (2 * (block) + 3)

static gboolean has_target(const struct flow *flow)
{
	return flow->kind == FLOW_JUMP || flow->kind == FLOW_BRANCH;
}

static gboolean is_indirect(const struct flow *flow)
{
	return flow->kind >= FLOW_BY_SLOT;
}

static gboolean goes_on(const struct flow *flow)
{
	return !is_indirect(flow) && flow->kind != FLOW_JUMP && flow->kind != FLOW_RETURN && flow->kind != FLOW_TRAP;
}

/* llvm-profgen warns of a run that ends at any other. */
static gboolean may_leave(const struct flow *flow)
{
	return flow->kind == FLOW_CALL || flow->kind == FLOW_BRANCH || !goes_on(flow);
}

GArray *blocks_create(const GArray *flows)
{
	const struct flow *first = (const struct flow *)flows->data, *end = first + flows->len;
	g_autoptr(GHashTable) targets = g_hash_table_new(g_int64_hash, g_int64_equal);
	GArray *blocks = g_array_sized_new(FALSE, FALSE, sizeof(struct block), 1);
	gboolean is_open = FALSE, is_reached = TRUE;

	for (const struct flow *flow = first; flow < end; flow++)
		if (has_target(flow))
			g_hash_table_add(targets, (void *)&flow->target);

	for (const struct flow *flow = first; flow < end; flow++) {
		gboolean is_target = g_hash_table_contains(targets, &flow->address);
		struct block *block;

		if (!is_reached && !is_target && (flow->kind == FLOW_PADDING || flow->kind == FLOW_TRAP))
			continue;
		if (!is_open || is_target)
			g_array_append_vals(blocks, &(struct block){ .first = flow }, 1);
		block = &g_array_index(blocks, struct block, blocks->len - 1);
		block->last = flow;
		block->length += flow->kind == FLOW_BRANCH ? BRANCH_LENGTH : 1;
		is_reached = goes_on(flow);
		is_open = is_reached && !has_target(flow);
	}
	return blocks;
}

static int compare_to_block(const void *address, const void *element)
{
	const struct block *block = element;

	return (*(const guint64 *)address >= block->last->address + block->last->size) -
	       (*(const guint64 *)address < block->first->address);
}

struct block *blocks_find(const GArray *blocks, guint64 address)
{
	return bsearch(&address, blocks->data, blocks->len, sizeof(struct block), compare_to_block);
}

static void add_arc(GArray *arcs, guint32 from, guint32 to, double length)
{
	g_array_append_vals(arcs, &(struct arc){ .from = from, .to = to, .length = length }, 1);
}

/* Three for each block, so that they can be found again: itself, its fall and its jump. One that is none is a loop. */
static void add_own_arcs(GArray *arcs, const GArray *blocks, guint index)
{
	const struct block *all = (const struct block *)blocks->data, *block = &all[index];
	const struct block *target = has_target(block->last) ? blocks_find(blocks, block->last->target) : NULL;
	guint32 jumped_to = OUT(index);

	if (target)
		jumped_to = IN(target - all);
	else if (has_target(block->last) || !goes_on(block->last))
		jumped_to = CALLERS;

	g_array_append_vals(arcs, &(struct arc){ IN(index), OUT(index), block->length, block->samples, 0 }, 1);
	add_arc(arcs, OUT(index), goes_on(block->last) && index + 1 < blocks->len ? IN(index + 1) : OUT(index), 0);
	add_arc(arcs, OUT(index), jumped_to, TAKEN_LENGTH);
}

static void add_unseen_arcs(GArray *arcs, const GArray *blocks)
{
	g_autofree gboolean *is_led_to = g_new0(gboolean, IN(blocks->len));
	gboolean has_table = FALSE, needs_way_out = FALSE;

	for (guint i = 0; i < arcs->len; i++)
		is_led_to[g_array_index(arcs, struct arc, i).to] = TRUE;
	for (guint i = 0; i < blocks->len; i++) {
		if (!is_indirect(g_array_index(blocks, struct block, i).last))
			continue;
		add_arc(arcs, OUT(i), JUMP_TABLE, 0);
		has_table = TRUE;
	}

	for (guint i = 0; i < blocks->len; i++) {
		const struct block *block = &g_array_index(blocks, struct block, i);

		if (has_table && (block->samples > 0 || !is_led_to[IN(i)]))
			add_arc(arcs, JUMP_TABLE, IN(i), is_led_to[IN(i)] ? GUESSED_TARGET_LENGTH : TAKEN_LENGTH);
		if (block->samples > 0) {
			add_arc(arcs, CALLERS, IN(i), HIDDEN_WAY_LENGTH);
			needs_way_out = TRUE;
		}
		if (needs_way_out && (may_leave(block->last) || i + 1 == blocks->len)) {
			add_arc(arcs, OUT(i), CALLERS, HIDDEN_WAY_LENGTH);
			needs_way_out = FALSE;
		}
	}
}

double blocks_solve(GArray *blocks)
{
	g_autoptr(GArray) arcs = g_array_new(FALSE, FALSE, sizeof(struct arc));
	struct block *all = (struct block *)blocks->data;
	const struct arc *arc;

	if (!blocks->len)
		return 0;
	if (blocks->len > MAX_SOLVED_BLOCKS) {
		for (guint i = 0; i < blocks->len; i++)
			all[i].times = all[i].samples / all[i].length;
		return all->times;
	}

	for (guint i = 0; i < blocks->len; i++)
		add_own_arcs(arcs, blocks, i);
	add_arc(arcs, CALLERS, IN(0), TAKEN_LENGTH);
	add_unseen_arcs(arcs, blocks);
	circulation_solve((struct arc *)arcs->data, arcs->len, IN(blocks->len));

	arc = (const struct arc *)arcs->data;
	for (struct block *block = all; block < all + blocks->len; block++, arc += 3) {
		block->times = arc[0].flow;
		block->falls = arc[1].flow;
		block->jumps = has_target(block->last) ? arc[2].flow : 0;
	}
	return arc->flow;
}
