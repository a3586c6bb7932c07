// SPDX-License-Identifier: GPL-2.0
/*
 * Labels and stacks each go into a trie of their own, so a stack is named and merged once, however many groups have it.
 * The entries are then sorted by their ranks in the two, which is the tree's order, and the calls are written in one
 * pass. A large tree is far larger than the caches, so it matters that no call is ever looked up.
 */
#include "lib/call_tree.h"

#include <string.h>

#include "lib/error.h"
#include "lib/frame_trie.h"

/* Steps of a pass by which what it will need from far away is asked for early. */
#define LOOKAHEAD 16

/* Of a path from the root. */
enum part {
	PART_LABELS,
	PART_STACK,
	PARTS,
};

/* An entry, with the node at which it ends in each trie. */
struct placed_entry {
	guint32 index;
	guint32 nodes[PARTS];
};

/* A run in the tree's sites. */
struct known_location {
	guint32 first;
	guint32 count;
	guint32 frame; /* of the first, which is mostly the only one */
};

struct builder {
	const Profile *profile;
	const struct view *view;
	gboolean by_frames, by_function, by_file, by_line, by_binary;
	CallTree *tree;
	FrameTrie *tries[PARTS];
	struct known_location *locations;
};

/* A call that may still get callees. */
struct open_call {
	guint32 index;
	guint32 node;
};

struct layout {
	CallTree *tree;
	FrameTrie *const *tries;
	gsize capacity;		/* of the tree's calls */
	struct open_call *path; /* by depth */
	guint32 depth;
	guint32 last_ranks[PARTS]; /* of the entry before */
};

const struct frame *call_tree_frame(const CallTree *tree, guint32 id)
{
	return intern_key(tree->frames, id, NULL);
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
	guint32 node = FRAME_TRIE_ROOT;

	for (const char *const *key = view_keys(builder->view); *key; key++)
		if (view_key_is_label(*key))
			node = frame_trie_add(builder->tries[PART_LABELS], node,
					      add_label_frame(builder, label_set, *key));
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
	known->frame = g_array_index(builder->tree->sites, struct call_site, known->first).frame;
}

static guint32 add_location(struct builder *builder, guint32 node, guint32 location)
{
	const struct known_location *known = &builder->locations[location];
	FrameTrie *trie = builder->tries[PART_STACK];

	if (!known->count)
		name_location(builder, location);
	for (guint32 i = known->count; i--;) {
		guint32 frame = i ? g_array_index(builder->tree->sites, struct call_site, known->first + i).frame
				  : known->frame;

		/* A call within one file or binary is no step in a stack of those. */
		if (builder->by_function || frame != trie->nodes[node].frame)
			node = frame_trie_add(trie, node, frame);
	}
	return node;
}

static gboolean check_size(gsize calls, GError **error)
{
	return calls <= CALL_TREE_MAX_CALLS ||
	       error_failed(
		       error,
		       "the call tree has more than the limit of %u calls; read fewer files, or give --by fewer keys",
		       CALL_TREE_MAX_CALLS);
}

static struct amount entry_amount(const struct entry *entry)
{
	return (struct amount){ entry->weight, entry->samples };
}

/* Gives the entries that have a value, with their stacks' ids in place of nodes. */
static GArray *place_labels(struct builder *builder, const GArray *entries, GError **error)
{
	g_autoptr(GArray) placed = g_array_sized_new(FALSE, FALSE, sizeof(struct placed_entry), entries->len);
	g_autofree guint32 *groups = g_new0(guint32, intern_count(builder->profile->label_sets) + 1);

	for (guint i = 0; i < entries->len; i++) {
		const struct entry *entry = &g_array_index(entries, struct entry, i);
		guint32 *group = &groups[entry->label_set];

		if (!view_value(builder->view, entry_amount(entry)))
			continue;
		if (!*group && builder->tree->label_count) {
			*group = add_group(builder, entry->label_set);
			if (!check_size(builder->tries[PART_LABELS]->count, error))
				return NULL;
		}
		g_array_append_vals(placed,
				    &(struct placed_entry){ i, { *group, builder->by_frames ? entry->stack : 0 } }, 1);
	}
	return g_steal_pointer(&placed);
}

static void prefetch_stack(const struct builder *builder, const guint32 *nodes, guint32 id)
{
	const struct stack *near = profile_stack(builder->profile, id + LOOKAHEAD);
	const struct stack *far = profile_stack(builder->profile, id + 2 * LOOKAHEAD);

	__builtin_prefetch(&nodes[far->caller]);
	__builtin_prefetch(&builder->locations[near->location]);
	__builtin_prefetch(&builder->tries[PART_STACK]->nodes[nodes[near->caller]]);
}

/* A caller's id is less than its callees'. So a pass down the ids finds the stacks in use, and one up adds them. */
static gboolean place_stacks(struct builder *builder, struct placed_entry *placed, gsize count, GError **error)
{
	const Profile *profile = builder->profile;
	guint32 last = intern_count(profile->stacks);
	g_autofree guint8 *is_used = g_new0(guint8, last + 1);
	g_autofree guint32 *nodes = g_new0(guint32, last + 1);

	for (gsize i = 0; i < count; i++)
		is_used[placed[i].nodes[PART_STACK]] = TRUE;
	for (guint32 id = last; id; id--)
		if (is_used[id])
			is_used[profile_stack(profile, id)->caller] = TRUE;

	for (guint32 id = 1; id <= last; id++) {
		const struct stack *stack = is_used[id] ? profile_stack(profile, id) : NULL;

		if (!stack)
			continue;
		if (id + 2 * LOOKAHEAD <= last)
			prefetch_stack(builder, nodes, id);
		nodes[id] = add_location(builder, nodes[stack->caller], stack->location);
		if (!check_size(builder->tries[PART_STACK]->count, error))
			return FALSE;
	}
	for (gsize i = 0; i < count; i++)
		placed[i].nodes[PART_STACK] = nodes[placed[i].nodes[PART_STACK]];
	return TRUE;
}

static int compare_frames(const void *a, const void *b, void *tree)
{
	return frame_compare(call_tree_frame(tree, GPOINTER_TO_UINT(a)), call_tree_frame(tree, GPOINTER_TO_UINT(b)));
}

/* By counting, so those of one rank keep their order. */
static void sort_by_rank(const struct placed_entry *from, struct placed_entry *to, gsize count, const FrameTrie *trie,
			 enum part part)
{
	g_autofree guint32 *places = g_new0(guint32, trie->count + 1);

	for (gsize i = 0; i < count; i++)
		places[trie->nodes[from[i].nodes[part]].rank + 1]++;
	for (guint32 rank = 1; rank < trie->count; rank++)
		places[rank] += places[rank - 1];
	for (gsize i = 0; i < count; i++)
		to[places[trie->nodes[from[i].nodes[part]].rank]++] = from[i];
}

static void sort_entries(struct builder *builder, struct placed_entry *placed, gsize count)
{
	g_autofree struct placed_entry *by_stack = g_new0(struct placed_entry, count);

	for (enum part part = 0; part < PARTS; part++)
		frame_trie_rank(builder->tries[part], compare_frames, builder->tree);
	sort_by_rank(placed, by_stack, count, builder->tries[PART_STACK], PART_STACK);
	sort_by_rank(by_stack, placed, count, builder->tries[PART_LABELS], PART_LABELS);
}

static void close_call(struct layout *layout)
{
	CallTree *tree = layout->tree;
	struct call *call = &tree->calls[layout->path[layout->depth].index];

	call->end = tree->count;
	sum_add(&tree->calls[layout->path[--layout->depth].index].total, call->total);
}

/* Makes the path end at @node. Those of its ancestors that rank no later than the entry before are on it already. */
static gboolean move_to(struct layout *layout, enum part part, guint32 node, GError **error)
{
	const struct trie_node *nodes = layout->tries[part]->nodes;
	CallTree *tree = layout->tree;
	guint32 shared = node, added = 0, top = part == PART_STACK ? tree->label_count : 0;

	for (; nodes[shared].rank > layout->last_ranks[part]; shared = nodes[shared].parent)
		added++;
	layout->last_ranks[part] = nodes[node].rank;
	while (layout->depth > top && (layout->path[layout->depth].node != shared ||
				       (part == PART_LABELS && layout->depth > tree->label_count)))
		close_call(layout);

	if (!check_size(tree->count + added, error))
		return FALSE;
	if (tree->count + added > layout->capacity) {
		layout->capacity = 2 * (tree->count + added);
		tree->calls = g_renew(struct call, tree->calls, layout->capacity);
	}
	for (guint32 step = added; step; step--, node = nodes[node].parent) {
		guint32 index = tree->count + step - 1, depth = layout->depth + step;

		tree->calls[index] = (struct call){ .frame = nodes[node].frame, .depth = depth };
		layout->path[depth] = (struct open_call){ index, node };
	}
	tree->count += added;
	layout->depth += added;
	return TRUE;
}

static void add_self(CallTree *tree, struct call *call, struct amount amount, guint64 value)
{
	if (call->self)
		amount_add(&g_array_index(tree->selves, struct amount, call->self), amount);
	else
		call->self = g_array_append_val(tree->selves, amount)->len - 1;
	sum_add(&call->total, value);
}

static void prefetch_entry(const struct builder *builder, const GArray *entries, const struct placed_entry *placed)
{
	const struct trie_node *nodes = builder->tries[PART_STACK]->nodes;
	guint32 leaf = placed->nodes[PART_STACK];

	__builtin_prefetch(&g_array_index(entries, struct entry, placed->index));
	/* Callers that no other stack has lie just before the leaf. */
	for (guint32 back = 0; back <= MIN(leaf, 12); back += 4)
		__builtin_prefetch(&nodes[leaf - back]);
}

static gboolean lay_out(struct builder *builder, const GArray *entries, const struct placed_entry *placed, gsize count,
			GError **error)
{
	CallTree *tree = builder->tree;
	g_autofree struct open_call *path =
		g_new(struct open_call, tree->label_count + builder->tries[PART_STACK]->count);
	struct layout layout = { .tree = tree, .tries = builder->tries, .capacity = tree->count, .path = path };

	path[0] = (struct open_call){ 0 };
	for (gsize i = 0; i < count; i++) {
		struct amount amount = entry_amount(&g_array_index(entries, struct entry, placed[i].index));

		prefetch_entry(builder, entries, &placed[MIN(i + LOOKAHEAD, count - 1)]);
		if (!i || placed[i].nodes[PART_LABELS] != placed[i - 1].nodes[PART_LABELS]) {
			if (!move_to(&layout, PART_LABELS, placed[i].nodes[PART_LABELS], error))
				return FALSE;
			layout.last_ranks[PART_STACK] = 0;
		}
		if (!move_to(&layout, PART_STACK, placed[i].nodes[PART_STACK], error))
			return FALSE;

		tree->entry_calls[placed[i].index] = path[layout.depth].index;
		add_self(tree, &tree->calls[path[layout.depth].index], amount, view_value(builder->view, amount));
	}

	while (layout.depth)
		close_call(&layout);
	tree->calls[0].end = tree->count;
	return TRUE;
}

/* It has only its root. */
static CallTree *begin_tree(const struct view *view, gsize entries)
{
	CallTree *tree = g_new0(CallTree, 1);

	tree->frames = intern_create();
	tree->names = intern_create();
	tree->sites = g_array_new(FALSE, FALSE, sizeof(struct call_site));
	tree->selves = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct amount)), 1);
	tree->entry_calls = g_new0(guint32, entries);
	tree->count = 1;
	tree->calls = g_new0(struct call, 1);
	tree->calls[0].frame = add_frame(tree, (struct frame){ .kind = CALL_ROOT, .name = "all" });
	for (const char *const *key = view_keys(view); *key; key++)
		tree->label_count += view_key_is_label(*key);
	return tree;
}

CallTree *call_tree_create(const Profile *profile, const struct series *series, const struct view *view, GError **error)
{
	g_autoptr(CallTree) tree = begin_tree(view, series->entries->len);
	g_autoptr(FrameTrie) labels = frame_trie_create(), stacks = frame_trie_create();
	g_autofree struct known_location *locations =
		g_new0(struct known_location, intern_count(profile->locations) + 1);
	struct builder builder = {
		.profile = profile,
		.view = view,
		.by_frames = view_keys(view)[tree->label_count] != NULL,
		.by_function = view_has_key(view, KEY_FUNCTION),
		.by_file = view_has_key(view, KEY_FILE),
		.by_line = view_has_key(view, KEY_LINE),
		.by_binary = view_has_key(view, KEY_BINARY),
		.tree = tree,
		.tries = { [PART_LABELS] = labels, [PART_STACK] = stacks },
		.locations = locations,
	};
	g_autoptr(GArray) all = place_labels(&builder, series->entries, error);
	struct placed_entry *placed = all ? (struct placed_entry *)all->data : NULL;

	if (!all || !place_stacks(&builder, placed, all->len, error))
		return NULL;
	sort_entries(&builder, placed, all->len);
	return lay_out(&builder, series->entries, placed, all->len, error) ? g_steal_pointer(&tree) : NULL;
}

void call_tree_destroy(CallTree *tree)
{
	if (!tree)
		return;
	g_free(tree->calls);
	g_free(tree->entry_calls);
	intern_destroy(tree->frames);
	intern_destroy(tree->names);
	g_array_unref(tree->selves);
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
