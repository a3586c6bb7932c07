// SPDX-License-Identifier: GPL-2.0
/* Labels and stacks each go into a trie, so a stack is named and merged once, however many groups have it. */
#include "lib/call_tree.h"

#include <string.h>

#include "lib/call_layout.h"

/* By how many stacks their memory is asked for early. */
#define LOOKAHEAD 16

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

/* Gives the entries that have a value, with their stacks' ids in place of nodes. */
static GArray *place_labels(struct builder *builder, const GArray *entries, GError **error)
{
	g_autoptr(GArray) placed = g_array_sized_new(FALSE, FALSE, sizeof(struct placed_entry), entries->len);
	g_autofree guint32 *groups = g_new0(guint32, intern_count(builder->profile->label_sets) + 1);

	for (guint i = 0; i < entries->len; i++) {
		const struct entry *entry = &g_array_index(entries, struct entry, i);
		guint32 *group = &groups[entry->label_set];

		if (!view_value(builder->view, (struct amount){ entry->weight, entry->samples }))
			continue;
		if (!*group && builder->tree->label_count) {
			*group = add_group(builder, entry->label_set);
			if (!call_layout_check_size(builder->tries[PART_LABELS]->count, error))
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
		if (!call_layout_check_size(builder->tries[PART_STACK]->count, error))
			return FALSE;
	}
	for (gsize i = 0; i < count; i++)
		placed[i].nodes[PART_STACK] = nodes[placed[i].nodes[PART_STACK]];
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
	g_autoptr(GArray) placed = place_labels(&builder, series->entries, error);

	if (!placed || !place_stacks(&builder, (struct placed_entry *)placed->data, placed->len, error) ||
	    !call_layout_fill(tree, builder.tries, series->entries, view, placed, error))
		return NULL;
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
