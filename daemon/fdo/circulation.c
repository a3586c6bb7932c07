// SPDX-License-Identifier: GPL-2.0
/*
 * An arc costs length * flow - samples * log(flow), which is convex. So this is a circulation of least cost, found by
 * scaling: in steps that are halved, each arc moves to where it is cheapest at its nodes' potentials, and what that
 * leaves over at a node goes along a shortest path to one that is short. Flows are multiples of a power of two, and so
 * add up exactly.
 */
#include "daemon/fdo/circulation.h"

#include <math.h>

/* Halvings from the largest flow to the finest step. */
#define SCALES	  16
#define TOLERANCE 1e-9

/* A way is an arc's index, doubled, plus 1 if it is gone against. */
#define NO_WAY G_MAXUINT32

struct node {
	double excess, potential, distance;
	guint32 first_way, came_by;
	guint32 reached, settled; /* the numbers of the last searches that did so */
};

struct candidate {
	double distance;
	guint32 node;
};

struct solver {
	struct arc *arcs;
	struct node *nodes;
	guint32 *next_way; /* from the same node */
	GArray *heap;	   /* of struct candidate */
	GArray *settled;   /* of indexes of nodes */
	guint32 search;
	double step, finest;
};

static guint32 start_of(const struct solver *solver, guint32 way)
{
	return way % 2 ? solver->arcs[way / 2].to : solver->arcs[way / 2].from;
}

/* For each unit of one more step along @way, at the potentials. */
static double cost_of(const struct solver *solver, guint32 way)
{
	const struct arc *arc = &solver->arcs[way / 2];
	double lower = arc->flow - (way % 2 ? solver->step : 0), cost = arc->length;

	if (lower < 0)
		return INFINITY;
	if (arc->samples > 0)
		cost -= arc->samples * log1p(solver->step / (lower + solver->finest)) / solver->step;
	cost += solver->nodes[arc->from].potential - solver->nodes[arc->to].potential;
	return way % 2 ? -cost : cost;
}

static void take_step(struct solver *solver, guint32 way)
{
	solver->arcs[way / 2].flow += way % 2 ? -solver->step : solver->step;
	solver->nodes[start_of(solver, way)].excess -= solver->step;
	solver->nodes[start_of(solver, way ^ 1)].excess += solver->step;
}

static void heap_push(GArray *heap, struct candidate candidate)
{
	guint at = heap->len;
	struct candidate *places = (struct candidate *)g_array_set_size(heap, at + 1)->data;

	for (; at && places[(at - 1) / 2].distance > candidate.distance; at = (at - 1) / 2)
		places[at] = places[(at - 1) / 2];
	places[at] = candidate;
}

static guint32 heap_pop(GArray *heap)
{
	struct candidate *places = (struct candidate *)heap->data, last = places[heap->len - 1];
	guint32 node = places[0].node;
	guint count = heap->len - 1, at = 0;

	for (guint child = 1; child < count; at = child, child = 2 * at + 1) {
		child += child + 1 < count && places[child + 1].distance < places[child].distance;
		if (places[child].distance >= last.distance)
			break;
		places[at] = places[child];
	}
	places[at] = last;
	g_array_set_size(heap, count);
	return node;
}

static void reach(struct solver *solver, guint32 index, guint32 way, double distance)
{
	struct node *node = &solver->nodes[index];

	if (isinf(distance) || (node->reached == solver->search && node->distance <= distance))
		return;
	node->reached = solver->search;
	node->distance = distance;
	node->came_by = way;
	heap_push(solver->heap, (struct candidate){ distance, index });
}

/* Dijkstra's search, which ends at the nearest node that is short. */
static const struct node *find_shortage(struct solver *solver, guint32 source)
{
	solver->search++;
	g_array_set_size(solver->heap, 0);
	g_array_set_size(solver->settled, 0);
	reach(solver, source, NO_WAY, 0);

	while (solver->heap->len) {
		guint32 index = heap_pop(solver->heap);
		struct node *node = &solver->nodes[index];

		if (node->settled == solver->search)
			continue;
		node->settled = solver->search;
		g_array_append_val(solver->settled, index);
		if (node->excess < 0)
			return node;
		for (guint32 way = node->first_way; way != NO_WAY; way = solver->next_way[way])
			reach(solver, start_of(solver, way ^ 1), way, node->distance + fmax(cost_of(solver, way), 0));
	}
	return NULL;
}

static gboolean send_excess(struct solver *solver, guint32 source)
{
	const struct node *sink = find_shortage(solver, source);

	if (!sink)
		return FALSE;
	for (guint i = 0; i < solver->settled->len; i++) {
		struct node *node = &solver->nodes[g_array_index(solver->settled, guint32, i)];

		node->potential += node->distance - sink->distance;
	}
	for (guint32 way = sink->came_by; way != NO_WAY; way = solver->nodes[start_of(solver, way)].came_by)
		take_step(solver, way);
	return TRUE;
}

static void settle_at_step(struct solver *solver, guint arc_count, guint node_count)
{
	/* One step is enough where the last scale was settled, and any other arc's cost does not change with it. */
	for (guint32 way = 0; way < 2 * arc_count; way++)
		if (solver->arcs[way / 2].samples > 0 && cost_of(solver, way) < -TOLERANCE)
			take_step(solver, way);
	for (guint32 index = 0; index < node_count; index++)
		while (solver->nodes[index].excess > 0 && send_excess(solver, index))
			continue;
}

void circulation_solve(struct arc *arcs, guint arc_count, guint node_count)
{
	g_autofree struct node *nodes = g_new0(struct node, node_count);
	g_autofree guint32 *next_way = g_new(guint32, 2 * (gsize)arc_count);
	g_autoptr(GArray) heap = g_array_new(FALSE, FALSE, sizeof(struct candidate));
	g_autoptr(GArray) settled = g_array_new(FALSE, FALSE, sizeof(guint32));
	struct solver solver = { .arcs = arcs, .nodes = nodes, .next_way = next_way, .heap = heap, .settled = settled };
	double largest = 0;

	for (guint i = 0; i < node_count; i++)
		nodes[i].first_way = NO_WAY;
	for (guint32 way = 0; way < 2 * arc_count; way++) {
		struct arc *arc = &arcs[way / 2];

		arc->flow = 0;
		largest = arc->samples > 0 ? fmax(largest, arc->samples / arc->length) : largest;
		next_way[way] = nodes[start_of(&solver, way)].first_way;
		nodes[start_of(&solver, way)].first_way = way;
	}
	if (!(largest > 0))
		return;

	solver.finest = ldexp(1, ilogb(largest) + 1 - SCALES);
	for (int scale = SCALES; scale >= 0; scale--) {
		solver.step = ldexp(solver.finest, scale);
		settle_at_step(&solver, arc_count, node_count);
	}
}
