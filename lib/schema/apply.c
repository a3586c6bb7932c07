// SPDX-License-Identifier: GPL-2.0
/*
 * Each condition is tested once for each distinct frame, and each distinct stack is rewritten once. So conditions see
 * the names that frames had before this schema, and the neighbours that they have after the rules so far.
 */
#include <string.h>

#include "lib/frame.h"
#include "lib/query/known_keys.h"
#include "lib/query/match.h"
#include "lib/schema/schema.h"

struct step {
	guint32 place;
	guint32 node; /* of the stack that it came from; inlined frames share one */
	guint32 name; /* a new one, or 0 */
};

/* A rule, with what its conditions say of this profile. */
struct tested_rule {
	const struct schema_rule *rule;
	guint8 *frames[ROLE_COUNT]; /* by place */
	guint8 *entries;
	gboolean can_match;
	struct label tag, place_tag;
};

struct outcome {
	guint32 stack, tags;
};

struct rewriter {
	Profile *profile;
	Places *places;
	GArray *rules;
	GArray *steps; /* outermost first */
	GByteArray *chosen;
	GArray *tags;
	guint32 *place_names; /* by place; 0 until it is needed */
};

static void clear_rule(void *data)
{
	struct tested_rule *rule = data;

	for (int role = 0; role < ROLE_COUNT; role++)
		g_free(rule->frames[role]);
	g_free(rule->entries);
}

static gboolean test_rule(struct rewriter *rewriter, struct tested_rule *tested, GError **error)
{
	const struct schema_rule *rule = tested->rule;
	Profile *profile = rewriter->profile;

	tested->can_match = TRUE;
	/* Callees first, since they are mostly the rarest, and then the rest need no test. */
	for (int role = ROLE_COUNT; tested->can_match && role-- > 0;) {
		if (!rule->frames[role])
			continue;
		tested->frames[role] = match_places(rule->frames[role], profile, rewriter->places, error);
		if (!tested->frames[role])
			return FALSE;
		tested->can_match = memchr(tested->frames[role], 1, rewriter->places->all->len) != NULL;
	}
	if (tested->can_match && rule->where)
		tested->entries = match_entries(rule->where, profile, 0, error);
	return !tested->can_match || !rule->where || tested->entries;
}

/* The keys are known to queries even where no sample gets them. */
static void declare_tag(Profile *profile, struct tested_rule *tested)
{
	tested->tag = (struct label){ profile_add_string(profile, tested->rule->key),
				      profile_add_string(profile, tested->rule->text), 0 };
	profile_add_label_set(profile, &tested->tag, 1);
	if (!tested->rule->place_key)
		return;
	tested->place_tag.key = profile_add_string(profile, tested->rule->place_key);
	profile_add_label_set(profile, &tested->place_tag, 1);
}

static const struct place *place_of(const struct rewriter *rewriter, const struct step *step)
{
	return &g_array_index(rewriter->places->all, struct place, step->place);
}

static gboolean is_marker(const struct rewriter *rewriter, const struct step *step)
{
	return place_of(rewriter, step)->location->kind == FRAME_MARKER;
}

static void list_steps(struct rewriter *rewriter, guint32 stack)
{
	const guint32 *starts = rewriter->places->starts;
	const struct stack *node;
	struct step *step;
	guint count = 0;

	for (guint32 id = stack; id; id = node->caller) {
		node = profile_stack(rewriter->profile, id);
		count += starts[node->location + 1] - starts[node->location];
	}
	step = (struct step *)g_array_set_size(rewriter->steps, count)->data + count;
	for (guint32 id = stack; id; id = node->caller) {
		node = profile_stack(rewriter->profile, id);
		for (guint32 place = starts[node->location]; place < starts[node->location + 1]; place++)
			*--step = (struct step){ place, id, 0 };
	}
}

/* Marks the frames that the rule is about. Returns the innermost's index, plus 1. */
static guint choose_steps(struct rewriter *rewriter, const struct tested_rule *rule)
{
	const struct step *steps = (const struct step *)rewriter->steps->data;
	guint count = rewriter->steps->len, first = 0, end = count, last = 0;
	guint8 *chosen = memset(g_byte_array_set_size(rewriter->chosen, count + 1)->data, 0, count);
	guint8 *const *hits = rule->frames;

	while (hits[ROLE_ANY_CALLER] && first < count && !hits[ROLE_ANY_CALLER][steps[first++].place])
		continue;
	while (hits[ROLE_ANY_CALLEE] && end && !hits[ROLE_ANY_CALLEE][steps[--end].place])
		continue;

	for (guint i = first; i < end; i++) {
		if (!hits[ROLE_SELF][steps[i].place] || is_marker(rewriter, &steps[i]) ||
		    (hits[ROLE_CALLER] && !(i && hits[ROLE_CALLER][steps[i - 1].place])) ||
		    (hits[ROLE_CALLEE] && !(i + 1 < count && hits[ROLE_CALLEE][steps[i + 1].place])))
			continue;
		chosen[i] = TRUE;
		last = i + 1;
	}
	return last;
}

/* Of rules with one key, the first that matches counts. */
static void add_tag(struct rewriter *rewriter, const struct tested_rule *rule, const struct step *step)
{
	static const struct view with_line = { .lines = TRUE, .short_names = TRUE };
	struct label place_tag = rule->place_tag;

	for (guint i = 0; i < rewriter->tags->len; i++)
		if (g_array_index(rewriter->tags, struct label, i).key == rule->tag.key)
			return;
	g_array_append_vals(rewriter->tags, &rule->tag, 1);
	if (!step)
		return;

	if (!rewriter->place_names[step->place]) {
		const struct place *place = place_of(rewriter, step);
		g_autofree char *name = frame_name(rewriter->profile, place->location, place->line, &with_line);

		rewriter->place_names[step->place] = profile_add_string(rewriter->profile, name);
	}
	place_tag.text = rewriter->place_names[step->place];
	g_array_append_val(rewriter->tags, place_tag);
}

static void change_steps(struct rewriter *rewriter, const struct schema_rule *rule)
{
	struct step *steps = (struct step *)rewriter->steps->data;
	gboolean is_folded = FALSE;
	guint kept = 0;

	for (guint i = 0; i < rewriter->steps->len; i++) {
		gboolean is_chosen = rewriter->chosen->data[i];

		/* What follows a marker is another stack: the waker's. */
		is_folded &= !is_marker(rewriter, &steps[i]);
		if (is_chosen && rule->action == RULE_RENAME)
			steps[i].name = profile_add_string(rewriter->profile, rule->text);
		if (!is_folded && !(is_chosen && rule->action == RULE_REMOVE))
			steps[kept++] = steps[i];
		is_folded |= is_chosen && rule->action == RULE_FOLD;
	}
	g_array_set_size(rewriter->steps, kept);
}

static guint32 add_line(const struct rewriter *rewriter, const struct step *step, guint32 caller)
{
	guint32 id = place_of(rewriter, step)->line;
	struct line line = *profile_line(rewriter->profile, id);

	if (!step->name && line.caller == caller)
		return id;
	if (step->name)
		line.function = profile_add_function(
			rewriter->profile,
			(struct function){ .name = step->name,
					   .file = profile_function(rewriter->profile, line.function)->file });
	line.caller = caller;
	return profile_add_line(rewriter->profile, line);
}

static guint32 add_stack(const struct rewriter *rewriter)
{
	const struct step *step = (const struct step *)rewriter->steps->data, *end = step + rewriter->steps->len;
	guint32 stack = 0;

	while (step < end) {
		guint32 id = step->node;
		struct stack node = *profile_stack(rewriter->profile, id);
		struct location location = *place_of(rewriter, step)->location;
		guint32 line = 0;

		for (; step < end && step->node == id; step++)
			line = add_line(rewriter, step, line);
		if (line != location.line) {
			location.line = line;
			node.location = profile_add_location(rewriter->profile, location);
		} else if (node.caller == stack) {
			stack = id;
			continue;
		}
		stack = profile_add_stack(rewriter->profile, stack, node.location);
	}
	return stack;
}

/* @applies has a byte for each rule. */
static struct outcome rewrite(struct rewriter *rewriter, guint32 stack, const guint8 *applies)
{
	gboolean has_changed = FALSE;

	list_steps(rewriter, stack);
	g_array_set_size(rewriter->tags, 0);
	for (guint i = 0; i < rewriter->rules->len; i++) {
		const struct tested_rule *rule = &g_array_index(rewriter->rules, struct tested_rule, i);
		guint last = applies[i] && rule->frames[ROLE_SELF] ? choose_steps(rewriter, rule) : 0;

		if (applies[i] && !rule->frames[ROLE_SELF]) {
			add_tag(rewriter, rule, NULL);
		} else if (last && rule->rule->action == RULE_TAG) {
			add_tag(rewriter, rule, &g_array_index(rewriter->steps, struct step, last - 1));
		} else if (last) {
			change_steps(rewriter, rule->rule);
			has_changed = TRUE;
		}
	}
	return (struct outcome){ has_changed ? add_stack(rewriter) : stack,
				 profile_add_label_set(rewriter->profile, (struct label *)rewriter->tags->data,
						       rewriter->tags->len) };
}

static guint32 join_labels(Profile *profile, guint32 own, guint32 tags)
{
	gsize own_count, tag_count;
	const struct label *own_labels = profile_label_set(profile, own, &own_count);
	const struct label *tag_labels = profile_label_set(profile, tags, &tag_count);
	struct label labels[PROFILE_MAX_LABELS];

	tag_count = MIN(tag_count, PROFILE_MAX_LABELS - MIN(own_count, PROFILE_MAX_LABELS));
	if (!tag_count)
		return own;
	for (gsize i = 0; i < own_count + tag_count; i++)
		labels[i] = i < own_count ? own_labels[i] : tag_labels[i - own_count];
	return profile_add_label_set(profile, labels, own_count + tag_count);
}

/* What has been worked out before, for an entry's stack and for its labels. */
struct memory {
	Intern *stacks, *label_sets;
	GArray *outcomes, *joined;
};

static void rewrite_entry(struct rewriter *rewriter, struct memory *memory, struct entry *entry, guint number)
{
	struct {
		guint32 stack;
		guint8 applies[SCHEMA_MAX_RULES];
	} key = { .stack = entry->stack };
	struct outcome outcome;
	guint32 id;

	for (guint i = 0; i < rewriter->rules->len; i++) {
		const guint8 *entries = g_array_index(rewriter->rules, struct tested_rule, i).entries;

		key.applies[i] = !entries || entries[number];
	}
	id = intern_add(memory->stacks, &key, sizeof(key.stack) + rewriter->rules->len);
	if (id > memory->outcomes->len) {
		outcome = rewrite(rewriter, entry->stack, key.applies);
		g_array_append_val(memory->outcomes, outcome);
	}
	outcome = g_array_index(memory->outcomes, struct outcome, id - 1);
	entry->stack = outcome.stack;
	if (!outcome.tags)
		return;

	id = intern_add(memory->label_sets, (guint32[]){ entry->label_set, outcome.tags }, 2 * sizeof(guint32));
	if (id > memory->joined->len) {
		guint32 joined = join_labels(rewriter->profile, entry->label_set, outcome.tags);

		g_array_append_val(memory->joined, joined);
	}
	entry->label_set = g_array_index(memory->joined, guint32, id - 1);
}

static void rewrite_entries(struct rewriter *rewriter, const char *service)
{
	g_autoptr(Intern) stacks = intern_create(), label_sets = intern_create();
	g_autoptr(GArray) outcomes = g_array_new(FALSE, FALSE, sizeof(struct outcome));
	g_autoptr(GArray) joined = g_array_new(FALSE, FALSE, sizeof(guint32));
	struct memory memory = { stacks, label_sets, outcomes, joined };
	Profile *profile = rewriter->profile;
	guint number = 0;

	for (guint i = 0; i < profile->series->len; i++) {
		g_autoptr(GArray) entries = series_take_entries(profile->series->pdata[i]);

		for (guint j = 0; j < entries->len; j++, number++) {
			struct entry entry = g_array_index(entries, struct entry, j);

			if (!service ||
			    g_str_equal(profile_label_text(profile, entry.label_set, LABEL_SERVICE), service))
				rewrite_entry(rewriter, &memory, &entry, number);
			series_add_entry(profile->series->pdata[i], entry);
		}
	}
}

gboolean schema_apply(const Schema *schema, Profile *profile, const char *service, GError **error)
{
	g_autoptr(Places) places = places_create(profile);
	g_autoptr(GArray) rules = g_array_new(FALSE, FALSE, sizeof(struct tested_rule));
	g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(struct step));
	g_autoptr(GArray) tags = g_array_new(FALSE, FALSE, sizeof(struct label));
	g_autoptr(GByteArray) chosen = g_byte_array_new();
	g_autofree guint32 *place_names = g_new0(guint32, places->all->len);
	struct rewriter rewriter = { profile, places, rules, steps, chosen, tags, place_names };

	g_array_set_clear_func(rules, clear_rule);
	for (guint i = 0; i < schema->rules->len; i++) {
		struct tested_rule tested = { .rule = &g_array_index(schema->rules, struct schema_rule, i) };
		gboolean is_tested = test_rule(&rewriter, &tested, error);

		if (is_tested && tested.rule->action == RULE_TAG)
			declare_tag(profile, &tested);
		if (is_tested && tested.can_match)
			g_array_append_val(rules, tested);
		else
			clear_rule(&tested);
		if (!is_tested)
			return FALSE;
	}
	if (rules->len)
		rewrite_entries(&rewriter, service);
	return TRUE;
}

void schema_note_unknown_keys(const Schema *schema, Profile *profile)
{
	for (guint i = 0; i < schema->rules->len; i++) {
		Query *where = g_array_index(schema->rules, struct schema_rule, i).where;

		if (where)
			known_keys_note(where, profile);
	}
}
