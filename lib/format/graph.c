// SPDX-License-Identifier: GPL-2.0
#include "lib/format/graph.h"

#include "lib/call_tree.h"
#include "lib/format/format.h"
#include "lib/format/json.h"
#include "lib/language.h"
#include "lib/passing.h"
#include "lib/sum.h"

#define MAX_SERVED_CALLS 2000000

static const char *const frame_members[] = { "names", "kinds", "languages", "binaries", "files", "lines", "labels" };

static gsize count_calls(const CallTree *tree, guint64 min_total)
{
	gsize count = 0;

	for (gsize i = 0; i < tree->count; i++)
		count += tree->calls[i].total >= min_total;
	return count;
}

static guint64 smallest_total_shown(const CallTree *tree, gsize max_calls)
{
	guint64 min_total = 0;

	/* One endless stack would leave nothing but the root, so the limit gives way to the largest calls. */
	while (min_total < tree->calls[0].total / 4 && count_calls(tree, min_total) > max_calls)
		min_total = MAX(min_total * 2, 2);
	return min_total;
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

static void add_calls(Graph *graph, const CallTree *tree, const struct view *view, guint64 min_total)
{
	/* By frame: the depth of its outermost call on the path to this one, where that call is still of it. */
	g_autofree guint32 *outermost = g_new0(guint32, graph->frame_count);
	g_autofree guint32 *path = g_new0(guint32, tree->count);

	for (const struct call *call = tree->calls; call < tree->calls + tree->count; call++) {
		double self = (double)view_value(view, call->self);
		guint32 frame = call->frame - 1;

		if (outermost[frame] >= call->depth || path[outermost[frame]] != call->frame) {
			outermost[frame] = call->depth;
			graph->frame_total[frame] += (double)call->total;
		}
		path[call->depth] = call->frame;
		graph->frame_self[frame] += self;
		if (call->total < min_total)
			continue;

		graph->frame[graph->count] = frame;
		graph->depth[graph->count] = call->depth;
		graph->total[graph->count] = (double)call->total;
		graph->self[graph->count++] = self;
	}
}

Graph *graph_create(const Profile *profile, const struct series *series, const struct view *view, gsize max_calls,
		    GError **error)
{
	g_autoptr(CallTree) tree = call_tree_create(profile, series, view, CALL_ORDER_NAME, error);
	g_autofree guint64 *passing = NULL;
	g_autofree struct call_site *sites = NULL;
	guint64 min_total;
	Graph *graph;

	if (!tree)
		return NULL;

	graph = g_new0(Graph, 1);
	graph->frames = json_object();
	graph->frame_count = intern_count(tree->frames);
	for (gsize i = 0; i < G_N_ELEMENTS(frame_members); i++)
		json_object_set_new(graph->frames, frame_members[i], json_array());
	passing = passing_by_location(profile, series, view);
	sites = choose_sites(tree, profile, passing);
	for (guint32 id = 1; id <= graph->frame_count; id++)
		add_frame(graph, profile, call_tree_frame(tree, id), sites[id]);

	graph->frame = g_new(guint32, tree->count);
	graph->depth = g_new(guint32, tree->count);
	graph->total = g_new(double, tree->count);
	graph->self = g_new(double, tree->count);
	graph->frame_total = g_new0(double, graph->frame_count);
	graph->frame_self = g_new0(double, graph->frame_count);
	min_total = smallest_total_shown(tree, max_calls);
	add_calls(graph, tree, view, min_total);
	if (min_total)
		graph->notice = g_strdup_printf("Calls under %.2g%% are left out of the graph and of searches.",
						amount_percent(min_total, tree->calls[0].total));
	else
		graph->entry_calls = g_steal_pointer(&tree->entry_calls);
	return graph;
}

void graph_destroy(Graph *graph)
{
	json_decref(graph->frames);
	g_free(graph->frame);
	g_free(graph->depth);
	g_free(graph->total);
	g_free(graph->self);
	g_free(graph->frame_total);
	g_free(graph->frame_self);
	g_free(graph->entry_calls);
	g_free(graph->notice);
	g_free(graph);
}

void graph_list_columns(const Graph *graph, struct column columns[GRAPH_COLUMNS])
{
	columns[0] = (struct column){ "frame", COLUMN_U32, graph->frame, graph->count };
	columns[1] = (struct column){ "depth", COLUMN_U32, graph->depth, graph->count };
	columns[2] = (struct column){ "total", COLUMN_F64, graph->total, graph->count };
	columns[3] = (struct column){ "self", COLUMN_F64, graph->self, graph->count };
	columns[4] = (struct column){ "frame_total", COLUMN_F64, graph->frame_total, graph->frame_count };
	columns[5] = (struct column){ "frame_self", COLUMN_F64, graph->frame_self, graph->frame_count };
}

gboolean graph_write(const Profile *profile, const struct series *series, const struct view *view, json_t *head,
		     FILE *out, GError **error)
{
	g_autoptr(Graph) graph = graph_create(profile, series, view, MAX_SERVED_CALLS, error);
	struct column columns[GRAPH_COLUMNS];

	if (!graph)
		return FALSE;

	json_object_update_new(head, json_of_summary(profile, series));
	if (graph->notice)
		json_array_append_new(json_object_get(head, "notices"), json_string(graph->notice));
	json_object_set(head, "frames", graph->frames);
	graph_list_columns(graph, columns);
	columns_write(head, columns, GRAPH_COLUMNS, out);
	return TRUE;
}

gboolean format_graph(const struct report *report, FILE *out, GError **error)
{
	json_auto_t *head = json_object();

	return graph_write(report->profile, report->series->pdata[0], &report->view, head, out, error);
}
