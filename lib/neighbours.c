// SPDX-License-Identifier: GPL-2.0
#include "lib/neighbours.h"

#include <string.h>

/* What was asked for. */
struct target {
	char *name;
	gboolean only_kernel;
	GHashTable *shown; /* the names that its frames have in the view */
};

static void set_name(struct target *target, const char *typed)
{
	static const char *const marks[] = { KERNEL_MARK_FOLDED, KERNEL_MARK_TEXT };
	gsize length = strlen(typed);

	for (gsize i = 0; i < G_N_ELEMENTS(marks); i++) {
		if (g_str_has_suffix(typed, marks[i])) {
			length -= strlen(marks[i]);
			target->only_kernel = TRUE;
		}
	}
	target->name = g_strndup(typed, length);
}

static gboolean is_named(const Profile *profile, const struct location *location, guint32 line, const char *name,
			 gboolean short_names)
{
	g_autofree char *own = frame_name(profile, location, line, &(struct view){ .short_names = short_names });

	return g_str_equal(own, name);
}

static gboolean has_full_name(const Profile *profile, const struct location *location, guint32 line, const char *name)
{
	guint32 linkage_name = profile_function(profile, profile_line(profile, line)->function)->linkage_name;

	return (linkage_name && g_str_equal(profile_string(profile, linkage_name), name)) ||
	       is_named(profile, location, line, name, FALSE);
}

/* Fails if @view shortens names and the target is one overload, which could then not be told from the others. */
static gboolean find_names(struct target *target, const Profile *profile, const struct view *view)
{
	g_hash_table_remove_all(target->shown);
	for (guint32 id = 1; id <= intern_count(profile->locations); id++) {
		const struct location *location = profile_location(profile, id);
		guint32 line = location->line;

		do {
			gboolean by_short_name = is_named(profile, location, line, target->name, TRUE);

			if (by_short_name || has_full_name(profile, location, line, target->name)) {
				if (view->short_names && !by_short_name)
					return FALSE;
				g_hash_table_add(target->shown, frame_name(profile, location, line, view));
			}
			line = profile_line(profile, line)->caller;
		} while (line);
	}
	return TRUE;
}

/* By a frame's id. */
static gboolean *mark_frames(const CallTree *tree, const struct target *target)
{
	gboolean *is_target = g_new0(gboolean, intern_count(tree->frames) + 1);

	for (guint32 id = 1; id <= intern_count(tree->frames); id++) {
		const struct frame *frame = call_tree_frame(tree, id);

		is_target[id] = (target->only_kernel ? frame->kind == CALL_KERNEL : frame->kind != CALL_ROOT) &&
				g_hash_table_contains(target->shown, frame->name);
	}
	return is_target;
}

static int compare_neighbours(const void *a, const void *b)
{
	const struct neighbour *left = a, *right = b;

	if (left->total != right->total)
		return left->total > right->total ? -1 : 1;
	return frame_compare(left->frame, right->frame);
}

static GArray *list_edges(const CallTree *tree, const struct call_sum *edges)
{
	GArray *list = g_array_new(FALSE, FALSE, sizeof(struct neighbour));

	for (guint32 id = 1; id <= intern_count(tree->frames); id++)
		if (edges[id].total)
			g_array_append_vals(list, &(struct neighbour){ call_tree_frame(tree, id), edges[id].total }, 1);
	g_array_sort(list, compare_neighbours);
	return list;
}

static void walk(Neighbours *neighbours, const gboolean *is_target)
{
	const CallTree *tree = neighbours->tree;
	g_autofree struct call_sum *callers = g_new0(struct call_sum, intern_count(tree->frames) + 1);
	g_autofree struct call_sum *callees = g_new0(struct call_sum, intern_count(tree->frames) + 1);
	g_autoptr(GArray) path = g_array_new(FALSE, TRUE, sizeof(guint32));
	struct call_sum function = { 0 };

	for (const struct call *call = tree->calls + 1; call < tree->calls + tree->count; call++) {
		guint32 caller;

		g_array_set_size(path, call->depth + 1);
		g_array_index(path, guint32, call->depth) = call->frame;
		caller = g_array_index(path, guint32, call->depth - 1);

		if (is_target[caller])
			call_sum_add(&callees[call->frame], tree, call);
		if (!is_target[call->frame])
			continue;
		if (caller)
			call_sum_add(&callers[caller], tree, call);
		call_sum_add(&function, tree, call);
		amount_add(&neighbours->self, call_tree_self(tree, call));
	}

	neighbours->total = function.total;
	neighbours->whole = tree->calls[0].total;
	neighbours->callers = list_edges(tree, callers);
	neighbours->callees = list_edges(tree, callees);
}

Neighbours *neighbours_create(const Profile *profile, const struct series *series, const struct view *view,
			      const char *name, GError **error)
{
	g_autoptr(GHashTable) shown = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autofree gboolean *is_target = NULL;
	struct target target = { .shown = shown };
	struct view own_view = *view;
	Neighbours *neighbours;
	CallTree *tree;

	set_name(&target, name);
	while (!find_names(&target, profile, &own_view))
		own_view.short_names = FALSE;
	g_free(target.name);

	tree = call_tree_create(profile, series, &own_view, error);
	if (!tree)
		return NULL;

	neighbours = g_new0(Neighbours, 1);
	neighbours->tree = tree;
	is_target = mark_frames(tree, &target);
	walk(neighbours, is_target);
	return neighbours;
}

void neighbours_destroy(Neighbours *neighbours)
{
	g_array_unref(neighbours->callers);
	g_array_unref(neighbours->callees);
	call_tree_destroy(neighbours->tree);
	g_free(neighbours);
}
