// SPDX-License-Identifier: GPL-2.0
#include "lib/format/graph.h"

#include "lib/call_tree.h"
#include "lib/format/format.h"
#include "lib/format/json.h"
#include "lib/language.h"
#include "lib/passing.h"
#include "lib/sum.h"

#define MAX_SERVED_CALLS 2000000

enum {
	FRAME,
	DEPTH,
	SELF_CALL,
	SELF,
	FRAME_TOTAL,
	FRAME_SELF
};

/* The columns of the calls that are shown. */
struct calls {
	guint32 *frame, *depth;
	guint32 *self_call;
	double *self;
	gsize count, self_count;
};

static const char *const frame_members[] = { "names", "kinds", "languages", "binaries", "files", "lines", "labels" };

/* A power of two, or 0 if all calls fit. */
static guint64 smallest_total_shown(const CallTree *tree, gsize max_calls)
{
	gsize by_bits[64 + 1] = {}, shown = tree->count;
	guint bits = 0;

	if (shown <= max_calls)
		return 0;
	for (gsize i = 0; i < tree->count; i++)
		by_bits[g_bit_storage(tree->calls[i].total)]++;

	/* One endless stack would leave nothing but the root, so the limit gives way to the largest calls. */
	while (shown > max_calls && 1ULL << bits < tree->calls[0].total / 4)
		shown -= by_bits[++bits];
	return shown < tree->count ? 1ULL << bits : 0;
}

/* By frame id: of the places where each was met, the one whose source line has the most weight. */
static struct call_site *choose_sites(const CallTree *tree, const Profile *profile, const guint64 *passing)
{
	g_autofree guint64 *by_line = g_new0(guint64, intern_count(profile->lines) + 1);
	struct call_site *chosen = g_new0(struct call_site, intern_count(tree->frames) + 1);
	const struct call_site *sites = (const struct call_site *)tree->sites->data;

	for (guint i = 0; i < tree->sites->len; i++)
		sum_add(&by_line[sites[i].line], passing[sites[i].location]);
	for (guint i = 0; i < tree->sites->len; i++)
		if (!chosen[sites[i].frame].frame || by_line[sites[i].line] > by_line[chosen[sites[i].frame].line])
			chosen[sites[i].frame] = sites[i];
	return chosen;
}

static json_t *label_of(const struct frame *frame)
{
	if (!*frame->key)
		return json_null();
	return json_pack("[s s?]", frame->key, frame->kind == CALL_MISSING_LABEL ? NULL : frame->name);
}

static void add_frame(Graph *graph, const Profile *profile, const struct frame *frame, struct call_site site)
{
	const struct location *location = profile_location(profile, site.location);
	const struct line *line = profile_line(profile, site.line);
	g_autofree char *title = frame_full_title(frame, "");
	json_t *const values[G_N_ELEMENTS(frame_members)] = {
		json_string(title),
		json_string(frame_kind_name(frame)),
		json_string(site.location ? language_of(profile, location, site.line) : ""),
		json_of_name(profile_string(profile, profile_binary(profile, location->binary)->path)),
		json_of_name(profile_string(profile, profile_function(profile, line->function)->file)),
		json_integer(line->number),
		label_of(frame),
	};

	for (gsize i = 0; i < G_N_ELEMENTS(values); i++)
		json_array_append_new(json_object_get(graph->frames, frame_members[i]), values[i]);
}

static void append_call(struct calls *calls, guint32 frame, guint32 depth, guint64 self)
{
	if (self) {
		calls->self_call[calls->self_count] = calls->count;
		calls->self[calls->self_count++] = (double)self;
	}
	calls->frame[calls->count] = frame;
	calls->depth[calls->count++] = depth;
}

static guint64 sum_small_callees(const CallTree *tree, const struct call *caller, guint64 min_total)
{
	guint64 sum = 0;

	for (const struct call *call = caller + 1; call < tree->calls + caller->end; call = tree->calls + call->end)
		if (call->total < min_total)
			sum_add(&sum, call->total);
	return sum;
}

/* The frame of the calls that stand in follows the tree's own. */
static void list_calls(Graph *graph, const CallTree *tree, const struct view *view, guint64 min_total)
{
	struct calls calls = { .frame = g_new(guint32, tree->count),
			       .depth = g_new(guint32, tree->count),
			       .self_call = g_new(guint32, tree->selves->len),
			       .self = g_new(double, tree->selves->len) };

	for (const struct call *call = tree->calls; call < tree->calls + tree->count;) {
		guint64 small;

		if (call->total < min_total) {
			call = tree->calls + call->end;
			continue;
		}
		append_call(&calls, call->frame - 1, call->depth,
			    call->self ? view_value(view, call_tree_self(tree, call)) : 0);
		small = min_total ? sum_small_callees(tree, call, min_total) : 0;
		if (small)
			append_call(&calls, intern_count(tree->frames), call->depth + 1, small);
		call++;
	}

	graph->count = calls.count;
	graph->columns[FRAME] = column_narrow("frame", calls.frame, calls.count);
	graph->columns[DEPTH] = column_narrow("depth", calls.depth, calls.count);
	graph->columns[SELF_CALL] = column_narrow("self_call", calls.self_call, calls.self_count);
	graph->columns[SELF] = (struct column){ "self", COLUMN_F64, calls.self, calls.self_count };
}

/* Also of the calls that are left out. */
static void sum_frames(Graph *graph, const CallTree *tree, const struct view *view, gsize count)
{
	g_autofree struct call_sum *sums = g_new0(struct call_sum, count);
	double *totals = g_new(double, count), *selves = g_new0(double, count);

	for (const struct call *call = tree->calls; call < tree->calls + tree->count; call++) {
		call_sum_add(&sums[call->frame - 1], tree, call);
		if (call->self)
			selves[call->frame - 1] += (double)view_value(view, call_tree_self(tree, call));
	}
	for (gsize i = 0; i < count; i++)
		totals[i] = (double)sums[i].total;

	graph->columns[FRAME_TOTAL] = (struct column){ "frame_total", COLUMN_F64, totals, count };
	graph->columns[FRAME_SELF] = (struct column){ "frame_self", COLUMN_F64, selves, count };
}

static void list_frames(Graph *graph, const CallTree *tree, const Profile *profile, const guint64 *passing)
{
	g_autofree struct call_site *sites = choose_sites(tree, profile, passing);

	graph->frames = json_object();
	for (gsize i = 0; i < G_N_ELEMENTS(frame_members); i++)
		json_object_set_new(graph->frames, frame_members[i], json_array());
	for (guint32 id = 1; id <= intern_count(tree->frames); id++)
		add_frame(graph, profile, call_tree_frame(tree, id), sites[id]);
}

/* Like the root, its frame is neither code nor a label's value. */
static void add_stand_in(Graph *graph, const Profile *profile, double percent)
{
	g_autofree char *name = g_strdup_printf("[calls under %.2g%%]", percent);
	const struct frame frame = { .name = name, .binary = "", .file = "", .key = "", .kind = CALL_ROOT };

	add_frame(graph, profile, &frame, (struct call_site){ 0 });
	graph->notice = g_strdup_printf("Calls under %.2g%% are left out of the graph and of searches.", percent);
}

Graph *graph_create(const Profile *profile, const struct series *series, const struct view *view, gsize max_calls,
		    GError **error)
{
	g_autofree guint64 *passing = passing_by_location(profile, series, view);
	g_autoptr(CallTree) tree = call_tree_create(profile, series, view, error);
	guint64 min_total;
	Graph *graph;

	if (!tree)
		return NULL;

	graph = g_new0(Graph, 1);
	min_total = smallest_total_shown(tree, max_calls);
	list_frames(graph, tree, profile, passing);
	if (min_total)
		add_stand_in(graph, profile, amount_percent(min_total, tree->calls[0].total));
	else
		graph->entry_calls = g_steal_pointer(&tree->entry_calls);
	list_calls(graph, tree, view, min_total);
	sum_frames(graph, tree, view, intern_count(tree->frames) + (min_total != 0));
	return graph;
}

void graph_destroy(Graph *graph)
{
	json_decref(graph->frames);
	for (gsize i = 0; i < GRAPH_COLUMNS; i++)
		g_free((void *)graph->columns[i].numbers);
	g_free(graph->entry_calls);
	g_free(graph->notice);
	g_free(graph);
}

gboolean graph_write(const Profile *profile, const struct series *series, const struct view *view, json_t *head,
		     FILE *out, GError **error)
{
	g_autoptr(Graph) graph = graph_create(profile, series, view, MAX_SERVED_CALLS, error);

	if (!graph)
		return FALSE;

	json_object_update_new(head, json_of_summary(profile, series));
	if (graph->notice)
		json_array_append_new(json_object_get(head, "notices"), json_string(graph->notice));
	json_object_set(head, "frames", graph->frames);
	columns_write(head, graph->columns, GRAPH_COLUMNS, out);
	return TRUE;
}

gboolean format_graph(const struct report *report, FILE *out, GError **error)
{
	json_auto_t *head = json_object();

	return graph_write(report->profile, report->series->pdata[0], &report->view, head, out, error);
}
