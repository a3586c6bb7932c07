// SPDX-License-Identifier: GPL-2.0
/* Nodes are first gathered as they come, so that a parent's id is less than its children's, and then laid out. */
#include "lib/call_tree.h"

#include <string.h>

#include "lib/error.h"
#include "lib/sum.h"

#define ROOT 1

struct node {
	guint32 parent;
	guint32 frame;
	guint32 first_child; /* most have no other, and are spared a probe of a large table */
};

/* An entry, with the node of its last label. */
struct grouped_entry {
	guint32 group;
	guint32 node;
	const struct entry *entry;
};

/* Where a stack ended under the group that used it last. */
struct known_stack {
	guint32 group;
	guint32 node;
};

/* A run in the tree's sites. */
struct known_location {
	guint32 first;
	guint32 count;
};

struct builder {
	const Profile *profile;
	const struct view *view;
	gboolean by_frames, by_function, by_file, by_line, by_binary;
	CallTree *tree;
	GArray *nodes;		/* by id - 1 */
	Intern *later_children; /* their parents and frames */
	GArray *later_child_ids;
	struct known_stack *stacks;
	struct known_location *locations;
	GArray *pending; /* stacks on the way down from a known one */
};

struct layout {
	const CallTree *tree;
	const GArray *nodes;
	enum call_order order;
	guint64 *totals;
};

const struct frame *call_tree_frame(const CallTree *tree, guint32 id)
{
	return intern_key(tree->frames, id, NULL);
}

static struct node *node_at(const GArray *nodes, guint32 id)
{
	return &g_array_index(nodes, struct node, id - 1);
}

static const char *add_name(CallTree *tree, const char *name)
{
	return intern_key(tree->names, intern_add(tree->names, name, strlen(name) + 1), NULL);
}

/* A string of @frame that is NULL becomes empty. */
static guint32 add_frame(CallTree *tree, struct frame frame)
{
	const char **strings[] = { &frame.name, &frame.binary, &frame.file, &frame.key };

	for (gsize i = 0; i < G_N_ELEMENTS(strings); i++)
		*strings[i] = add_name(tree, *strings[i] ?: "");
	return intern_add(tree->frames, &frame, sizeof(frame));
}

static guint32 append_node(struct builder *builder, guint32 parent, guint32 frame)
{
	return g_array_append_vals(builder->nodes, &(struct node){ parent, frame, 0 }, 1)->len;
}

static guint32 add_node(struct builder *builder, guint32 parent, guint32 frame)
{
	const guint32 key[] = { parent, frame };
	guint32 child = node_at(builder->nodes, parent)->first_child;
	guint32 later;

	if (!child) {
		child = append_node(builder, parent, frame);
		node_at(builder->nodes, parent)->first_child = child;
	}
	if (node_at(builder->nodes, child)->frame == frame)
		return child;

	later = intern_add(builder->later_children, key, sizeof(key));
	if (later > builder->later_child_ids->len) {
		child = append_node(builder, parent, frame);
		g_array_append_val(builder->later_child_ids, child);
	}
	return g_array_index(builder->later_child_ids, guint32, later - 1);
}

static guint32 add_label_frame(struct builder *builder, guint32 label_set, const char *key)
{
	const Profile *profile = builder->profile;
	guint32 key_id = profile_find_string(profile, key);
	const struct label *label = key_id ? profile_find_label(profile, label_set, key_id) : NULL;
	g_autofree char *number = NULL;

	if (!label)
		return add_frame(builder->tree, (struct frame){ .kind = CALL_MISSING_LABEL, .key = key });
	if (label->text != LABEL_IS_NUMBER)
		return add_frame(builder->tree, (struct frame){ .kind = CALL_TEXT_LABEL,
								.name = profile_string(profile, label->text),
								.key = key });

	number = g_strdup_printf("%" G_GINT64_FORMAT, label->number);
	return add_frame(builder->tree, (struct frame){ .kind = CALL_NUMBER_LABEL, .name = number, .key = key });
}

static guint32 add_group(struct builder *builder, guint32 label_set)
{
	guint32 node = ROOT;

	for (const char *const *key = view_keys(builder->view); *key; key++)
		if (view_key_is_label(*key))
			node = add_node(builder, node, add_label_frame(builder, label_set, *key));
	return node;
}

static guint32 add_code_frame(struct builder *builder, const struct location *location, guint32 line)
{
	const Profile *profile = builder->profile;
	g_autofree char *name = builder->by_function ? frame_name(profile, location, line, builder->view) : NULL;
	struct frame frame = { .name = name, .kind = location->kind };

	if (builder->by_binary)
		frame.binary = frame_binary_name(profile, location);
	if (builder->by_file)
		frame.file = frame_file_name(profile, location, line);
	if (builder->by_line)
		frame.line = profile_line(profile, line)->number;
	if (!frame.name && !frame.binary && !frame.file)
		frame.name = frame_kind_name(&frame);
	return add_frame(builder->tree, frame);
}

static void name_location(struct builder *builder, guint32 id)
{
	const Profile *profile = builder->profile;
	const struct location *location = profile_location(profile, id);
	struct known_location *known = &builder->locations[id];
	guint32 line = location->line;

	known->first = builder->tree->sites->len;
	do {
		struct call_site site = { add_code_frame(builder, location, line), id, line };

		g_array_append_val(builder->tree->sites, site);
		known->count++;
		line = profile_line(profile, line)->caller;
	} while (line);
}

static guint32 add_location(struct builder *builder, guint32 node, guint32 location)
{
	const struct known_location *known = &builder->locations[location];

	if (!known->count)
		name_location(builder, location);
	for (guint32 i = known->count; i--;) {
		guint32 frame = g_array_index(builder->tree->sites, struct call_site, known->first + i).frame;

		/* A call within one file or binary is no step in a stack of those. */
		if (builder->by_function || frame != node_at(builder->nodes, node)->frame)
			node = add_node(builder, node, frame);
	}
	return node;
}

static gboolean is_full(const struct builder *builder)
{
	return builder->nodes->len > CALL_TREE_MAX_CALLS;
}

static guint32 add_stack(struct builder *builder, guint32 group, guint32 stack)
{
	guint32 node;

	g_array_set_size(builder->pending, 0);
	for (; stack && builder->stacks[stack].group != group; stack = profile_stack(builder->profile, stack)->caller)
		g_array_append_val(builder->pending, stack);

	node = stack ? builder->stacks[stack].node : group;
	for (guint i = builder->pending->len; i-- && !is_full(builder);) {
		stack = g_array_index(builder->pending, guint32, i);
		node = add_location(builder, node, profile_stack(builder->profile, stack)->location);
		builder->stacks[stack] = (struct known_stack){ group, node };
	}
	return node;
}

static struct amount entry_amount(const struct entry *entry)
{
	return (struct amount){ entry->weight, entry->samples };
}

static int compare_groups(const void *a, const void *b)
{
	guint32 left = ((const struct grouped_entry *)a)->group, right = ((const struct grouped_entry *)b)->group;

	return (left > right) - (left < right);
}

/* Group by group, so that no stack is walked twice for one. */
static GArray *add_entries(struct builder *builder, const struct series *series)
{
	GArray *entries = g_array_new(FALSE, FALSE, sizeof(struct grouped_entry));
	g_autofree guint32 *groups = g_new0(guint32, intern_count(builder->profile->label_sets) + 1);

	for (guint i = 0; i < series->entries->len; i++) {
		const struct entry *entry = &g_array_index(series->entries, struct entry, i);
		guint32 *group = &groups[entry->label_set];

		if (!view_value(builder->view, entry_amount(entry)))
			continue;
		if (!*group)
			*group = add_group(builder, entry->label_set);
		g_array_append_vals(entries, &(struct grouped_entry){ *group, *group, entry }, 1);
	}
	if (!builder->by_frames)
		return entries;

	g_array_sort(entries, compare_groups);
	for (guint i = 0; i < entries->len && !is_full(builder); i++) {
		struct grouped_entry *grouped = &g_array_index(entries, struct grouped_entry, i);

		grouped->node = add_stack(builder, grouped->group, grouped->entry->stack);
	}
	return entries;
}

static int compare_siblings(const void *a, const void *b, void *data)
{
	const struct layout *layout = data;
	guint32 left = *(const guint32 *)a, right = *(const guint32 *)b;
	const struct frame *frame = call_tree_frame(layout->tree, node_at(layout->nodes, left)->frame);

	if (layout->order == CALL_ORDER_TOTAL && layout->totals[left] != layout->totals[right] &&
	    !view_key_is_time(frame->key))
		return layout->totals[left] > layout->totals[right] ? -1 : 1;
	return frame_compare(frame, call_tree_frame(layout->tree, node_at(layout->nodes, right)->frame));
}

/* Every node but the root, sorted by parent and then in the order asked for. */
static guint32 *sort_nodes(struct layout *layout)
{
	guint32 count = layout->nodes->len;
	g_autofree guint32 *ends = g_new0(guint32, count + 2);
	guint32 *sorted = g_new0(guint32, count);

	for (guint32 id = ROOT + 1; id <= count; id++)
		ends[node_at(layout->nodes, id)->parent + 1]++;
	for (guint32 id = ROOT; id <= count; id++)
		ends[id] += ends[id - 1];
	for (guint32 id = ROOT + 1; id <= count; id++)
		sorted[ends[node_at(layout->nodes, id)->parent]++] = id;

	for (guint32 id = ROOT; id <= count; id++)
		if (ends[id] - ends[id - 1] > 1)
			g_qsort_with_data(&sorted[ends[id - 1]], (int)(ends[id] - ends[id - 1]), sizeof(*sorted),
					  compare_siblings, layout);
	return sorted;
}

static void lay_out(struct builder *builder, const struct series *series, const GArray *entries, enum call_order order)
{
	CallTree *tree = builder->tree;
	guint32 count = builder->nodes->len;
	g_autofree guint64 *totals = g_new0(guint64, count + 1);
	g_autofree guint32 *descendants = g_new0(guint32, count + 1);
	g_autofree guint32 *places = g_new0(guint32, count + 1);
	g_autofree guint32 *sorted = NULL;
	guint32 parent = 0, place = 0;

	for (guint i = 0; i < entries->len; i++) {
		const struct grouped_entry *grouped = &g_array_index(entries, struct grouped_entry, i);

		sum_add(&totals[grouped->node], view_value(builder->view, entry_amount(grouped->entry)));
	}
	for (guint32 id = count; id > ROOT; id--) {
		guint32 above = node_at(builder->nodes, id)->parent;

		sum_add(&totals[above], totals[id]);
		descendants[above] += descendants[id] + 1;
	}

	tree->count = count;
	tree->calls = g_new0(struct call, count);
	tree->calls[0] = (struct call){ .frame = node_at(builder->nodes, ROOT)->frame, .total = totals[ROOT] };

	sorted = sort_nodes(&(struct layout){ tree, builder->nodes, order, totals });
	for (guint32 i = 0; i + 1 < count; i++) {
		const struct node *node = node_at(builder->nodes, sorted[i]);

		if (node->parent != parent) {
			parent = node->parent;
			place = places[parent] + 1;
		}
		places[sorted[i]] = place;
		tree->calls[place].frame = node->frame;
		tree->calls[place].depth = tree->calls[places[parent]].depth + 1;
		tree->calls[place].total = totals[sorted[i]];
		place += descendants[sorted[i]] + 1;
	}

	tree->entry_calls = g_new0(guint32, series->entries->len);
	for (guint i = 0; i < entries->len; i++) {
		const struct grouped_entry *grouped = &g_array_index(entries, struct grouped_entry, i);

		amount_add(&tree->calls[places[grouped->node]].self, entry_amount(grouped->entry));
		tree->entry_calls[grouped->entry - (const struct entry *)series->entries->data] = places[grouped->node];
	}
}

CallTree *call_tree_create(const Profile *profile, const struct series *series, const struct view *view,
			   enum call_order order, GError **error)
{
	g_autoptr(CallTree) tree = g_new0(CallTree, 1);
	g_autoptr(GArray) nodes = g_array_sized_new(FALSE, FALSE, sizeof(struct node), intern_count(profile->stacks));
	g_autoptr(Intern) later_children = intern_create();
	g_autoptr(GArray) later_child_ids = g_array_new(FALSE, FALSE, sizeof(guint32));
	g_autofree struct known_stack *stacks = g_new0(struct known_stack, intern_count(profile->stacks) + 1);
	g_autofree struct known_location *locations =
		g_new0(struct known_location, intern_count(profile->locations) + 1);
	g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(guint32));
	g_autoptr(GArray) entries = NULL;
	struct builder builder = {
		.profile = profile,
		.view = view,
		.by_function = view_has_key(view, KEY_FUNCTION),
		.by_file = view_has_key(view, KEY_FILE),
		.by_line = view_has_key(view, KEY_LINE),
		.by_binary = view_has_key(view, KEY_BINARY),
		.tree = tree,
		.nodes = nodes,
		.later_children = later_children,
		.later_child_ids = later_child_ids,
		.stacks = stacks,
		.locations = locations,
		.pending = pending,
	};

	tree->frames = intern_create();
	tree->names = intern_create();
	tree->sites = g_array_new(FALSE, FALSE, sizeof(struct call_site));
	for (const char *const *key = view_keys(view); *key; key++)
		tree->label_count += view_key_is_label(*key);
	builder.by_frames = view_keys(view)[tree->label_count] != NULL;

	append_node(&builder, 0, add_frame(tree, (struct frame){ .kind = CALL_ROOT, .name = "all" }));
	entries = add_entries(&builder, series);
	if (is_full(&builder)) {
		error_failed(
			error,
			"the call tree has more than the limit of %u nodes; read fewer files, or give --by fewer keys",
			CALL_TREE_MAX_CALLS);
		return NULL;
	}

	lay_out(&builder, series, entries, order);
	return g_steal_pointer(&tree);
}

void call_tree_destroy(CallTree *tree)
{
	if (!tree)
		return;
	g_free(tree->calls);
	g_free(tree->entry_calls);
	intern_destroy(tree->frames);
	intern_destroy(tree->names);
	g_array_unref(tree->sites);
	g_free(tree);
}

GPtrArray *call_tree_titles(const CallTree *tree, const char *kernel_mark)
{
	GPtrArray *titles = g_ptr_array_new_with_free_func(g_free);

	for (guint32 id = 1; id <= intern_count(tree->frames); id++)
		g_ptr_array_add(titles, frame_full_title(call_tree_frame(tree, id), kernel_mark));
	return titles;
}
