// SPDX-License-Identifier: GPL-2.0
#include "lib/query/match.h"

#include <string.h>

#include "lib/frame.h"

/* In a table of verdicts, 0 is "not yet tried". */
enum verdict {
	VERDICT_NO = 1,
	VERDICT_YES
};

struct matcher {
	Query *query;
	const Profile *profile;
	gint64 start_unix_ns;
	GArray *entries; /* of all series */
	Places *places;	 /* NULL until a test needs them */
	struct pattern_budget budget;
	GError *error; /* the first */

	struct known_labels known;
	gboolean is_negated; /* the node at hand */
};

/* Sets a byte for each thing that @node, a comparison or a stack, is about. */
typedef void (*tester)(struct matcher *matcher, const struct query_node *node, guint8 *results);

/* How far a stack has come in a chain: bit N stands for the steps up to N. */
struct progress {
	guint32 here;	 /* they end in the innermost frame */
	guint32 earlier; /* in that or any other */
};

static guint8 *evaluate(struct matcher *matcher, const struct query_node *node, gsize count, tester test)
{
	guint8 *results;

	if (node->kind == QUERY_COMPARISON || node->kind == QUERY_STACK) {
		results = g_malloc0(count + 1);
		if (!matcher->error)
			test(matcher, node, results);
		return results;
	}

	matcher->is_negated ^= node->kind == QUERY_NOT;
	results = evaluate(matcher, node->children->pdata[0], count, test);
	matcher->is_negated ^= node->kind == QUERY_NOT;
	for (gsize i = 0; node->kind == QUERY_NOT && i < count; i++)
		results[i] = !results[i];
	for (guint child = 1; child < node->children->len; child++) {
		g_autofree guint8 *more = evaluate(matcher, node->children->pdata[child], count, test);

		for (gsize i = 0; i < count; i++)
			results[i] = node->kind == QUERY_AND ? results[i] & more[i] : results[i] | more[i];
	}
	return results;
}

static gboolean test_text(struct matcher *matcher, const struct query_comparison *comparison, const char *text)
{
	g_autoptr(GError) fault = NULL;
	gboolean found;

	if (comparison->test != TEST_MATCH)
		return comparison->test == TEST_EXISTS ||
		       (comparison->test == TEST_EQUAL && g_str_equal(text, comparison->value.text));
	if (matcher->error)
		return FALSE;

	found = pattern_find(comparison->pattern, text, &matcher->budget, &fault);
	if (fault)
		query_fail(matcher->query, comparison->value.span, &matcher->error, "%s", fault->message);
	return found;
}

/* A path also equals its last parts. */
static gboolean test_path(struct matcher *matcher, const struct query_comparison *comparison, const char *path)
{
	const char *tail = comparison->value.text;

	if (comparison->test == TEST_EQUAL && *tail && g_str_has_suffix(path, tail))
		return strlen(path) == strlen(tail) || path[strlen(path) - strlen(tail) - 1] == '/';
	return *path && test_text(matcher, comparison, path);
}

/* Users copy names from reports, where a kernel frame has a mark. */
static gboolean equals_marked(const char *value, const char *name)
{
	return g_str_has_prefix(value, name) && (g_str_equal(value + strlen(name), KERNEL_MARK_TEXT) ||
						 g_str_equal(value + strlen(name), KERNEL_MARK_FOLDED));
}

static gboolean test_function(struct matcher *matcher, const struct query_comparison *comparison, struct place *place)
{
	const Profile *profile = matcher->profile;
	const struct function *function = profile_function(profile, profile_line(profile, place->line)->function);

	if (comparison->test == TEST_EXISTS)
		return function->name || function->linkage_name;

	if (!place->name) {
		place->name = frame_name(profile, place->location, place->line, &(struct view){ 0 });
		place->short_name =
			frame_name(profile, place->location, place->line, &(struct view){ .short_names = TRUE });
	}
	if (test_text(matcher, comparison, place->name) ||
	    (!g_str_equal(place->short_name, place->name) && test_text(matcher, comparison, place->short_name)))
		return TRUE;

	if (comparison->test != TEST_EQUAL)
		return FALSE;
	return (function->linkage_name &&
		test_text(matcher, comparison, profile_string(profile, function->linkage_name))) ||
	       (place->location->kind == FRAME_KERNEL && equals_marked(comparison->value.text, place->name));
}

static gboolean test_binary(struct matcher *matcher, const struct query_comparison *comparison,
			    const struct location *location)
{
	const Profile *profile = matcher->profile;
	const struct binary *binary = profile_binary(profile, location->binary);
	const char *id = profile_string(profile, binary->build_id ?: binary->file_id);

	if (comparison->test == TEST_EXISTS)
		return binary->path != 0;
	return test_path(matcher, comparison, frame_binary_name(profile, location)) ||
	       (comparison->test == TEST_EQUAL && *id && !g_ascii_strcasecmp(id, comparison->value.text));
}

static gboolean test_place(struct matcher *matcher, const struct query_comparison *comparison, struct place *place)
{
	const Profile *profile = matcher->profile;
	const struct line *line = profile_line(profile, place->line);

	switch (comparison->field) {
	case FIELD_FUNCTION:
		return test_function(matcher, comparison, place);
	case FIELD_FILE:
		return test_path(matcher, comparison,
				 profile_string(profile, profile_function(profile, line->function)->file));
	case FIELD_BINARY:
		return test_binary(matcher, comparison, place->location);
	case FIELD_LINE:
		return line->number && query_compare(comparison, line->number, comparison->number);
	default:
		return query_compare(comparison, place->location->kind, comparison->number);
	}
}

/* The string, function or binary that, with the frame's kind, settles a test of @field. 0 if there is none. */
static guint32 deciding_id(const Profile *profile, enum query_field field, const struct place *place)
{
	guint32 id = profile_line(profile, place->line)->function;
	const struct function *function = profile_function(profile, id);

	if (field == FIELD_FUNCTION)
		return function->name || function->linkage_name ? id : 0;
	if (field == FIELD_FILE)
		return function->file;
	return field == FIELD_BINARY ? place->location->binary : 0;
}

static void test_places(struct matcher *matcher, const struct query_node *node, guint8 *results)
{
	const Profile *profile = matcher->profile;
	gsize ids = (gsize)intern_count(profile->strings) + intern_count(profile->functions) +
		    intern_count(profile->binaries) + 1;
	g_autofree guint8 *verdicts = g_new0(guint8, ids * 2);

	for (guint i = 0; i < matcher->places->all->len; i++) {
		struct place *place = &g_array_index(matcher->places->all, struct place, i);
		gsize id = deciding_id(profile, node->comparison.field, place);
		guint8 *verdict = &verdicts[id * 2 + (place->location->kind == FRAME_KERNEL)];

		if (!id || !*verdict)
			*verdict = test_place(matcher, &node->comparison, place) ? VERDICT_YES : VERDICT_NO;
		results[i] = *verdict == VERDICT_YES;
	}
}

Places *places_create(const Profile *profile)
{
	guint32 count = intern_count(profile->locations);
	Places *places = g_new(Places, 1);

	*places = (Places){ g_array_new(FALSE, FALSE, sizeof(struct place)), g_new0(guint32, count + 2) };
	for (guint32 id = 0; id <= count; id++) {
		struct place place = { .location = profile_location(profile, id),
				       .line = profile_location(profile, id)->line };

		do {
			g_array_append_val(places->all, place);
			place.line = profile_line(profile, place.line)->caller;
		} while (place.line);
		places->starts[id + 1] = places->all->len;
	}
	return places;
}

void places_destroy(Places *places)
{
	for (guint i = 0; i < places->all->len; i++) {
		g_free(g_array_index(places->all, struct place, i).name);
		g_free(g_array_index(places->all, struct place, i).short_name);
	}
	g_array_unref(places->all);
	g_free(places->starts);
	g_free(places);
}

/* For each place, a bit for each step of @chain that it meets. */
static guint32 *test_steps(struct matcher *matcher, const struct query_node *chain)
{
	guint count = matcher->places->all->len;
	guint32 *steps = g_new0(guint32, count);

	for (guint step = 0; step < chain->children->len; step++) {
		g_autofree guint8 *results = evaluate(matcher, chain->children->pdata[step], count, test_places);

		for (guint i = 0; i < count; i++)
			steps[i] |= (guint32)results[i] << step;
	}
	return steps;
}

/* A caller's id is less than its callees', so one pass follows every stack from its root. */
static void test_stacks(struct matcher *matcher, const struct query_node *chain, guint8 *results)
{
	guint32 count = intern_count(matcher->profile->stacks), last_step = (1ULL << chain->children->len) / 2;
	g_autofree struct progress *progress = g_new0(struct progress, (gsize)count + 1);
	g_autofree guint32 *steps = test_steps(matcher, chain);

	for (guint32 id = 1; id <= count; id++) {
		const struct stack *stack = profile_stack(matcher->profile, id);
		const guint32 *starts = &matcher->places->starts[stack->location];
		struct progress now = progress[stack->caller];

		for (guint32 place = starts[1]; place-- > starts[0];) {
			guint32 due = 1 | (now.here << 1 & chain->direct) | (now.earlier << 1 & ~chain->direct);

			now.here = steps[place] & due;
			now.earlier |= now.here;
		}
		progress[id] = now;
	}

	for (guint i = 0; i < matcher->entries->len; i++) {
		struct progress end = progress[g_array_index(matcher->entries, struct entry, i).stack];

		results[i] = ((chain->at_leaf ? end.here : end.earlier) & last_step) != 0;
	}
}

gint64 match_time_bound(const struct query_comparison *comparison, gint64 start_unix_ns)
{
	gint64 bound;

	if (!comparison->is_offset)
		return comparison->number;
	return __builtin_add_overflow(start_unix_ns, comparison->number, &bound) ? G_MAXINT64 : bound;
}

/* @verdicts are by string id. */
static gboolean test_label(struct matcher *matcher, const struct query_comparison *comparison,
			   const struct label *label, guint8 *verdicts)
{
	g_autofree char *digits = NULL;

	if (label->text != LABEL_IS_NUMBER) {
		if (!verdicts[label->text])
			verdicts[label->text] = VERDICT_NO + test_text(matcher, comparison,
								       profile_string(matcher->profile, label->text));
		return verdicts[label->text] == VERDICT_YES;
	}

	if (comparison->test != TEST_MATCH)
		return query_compare(comparison, label->number, match_time_bound(comparison, matcher->start_unix_ns));
	digits = g_strdup_printf("%" G_GINT64_FORMAT, label->number);
	return test_text(matcher, comparison, digits);
}

static void test_labels(struct matcher *matcher, const struct query_comparison *comparison, guint8 *results)
{
	const Profile *profile = matcher->profile;
	guint32 key = profile_find_string(profile, comparison->field == FIELD_TIME ? LABEL_TIME : comparison->key.text);
	g_autofree guint8 *by_string = g_new0(guint8, intern_count(profile->strings) + 1);
	g_autofree guint8 *by_set = g_new0(guint8, intern_count(profile->label_sets) + 1);

	for (guint i = 0; key && i < matcher->entries->len; i++) {
		guint32 set = g_array_index(matcher->entries, struct entry, i).label_set;

		if (!by_set[set]) {
			const struct label *label = profile_find_label(profile, set, key);

			by_set[set] =
				label && test_label(matcher, comparison, label, by_string) ? VERDICT_YES : VERDICT_NO;
		}
		results[i] = by_set[set] == VERDICT_YES;
	}
}

static void test_entries(struct matcher *matcher, const struct query_node *node, guint8 *results)
{
	if (node->kind == QUERY_COMPARISON) {
		test_labels(matcher, &node->comparison, results);
		return;
	}
	matcher->places = matcher->places ?: places_create(matcher->profile);
	test_stacks(matcher, node, results);
}

guint8 *match_entries(Query *query, const Profile *profile, gint64 start_unix_ns, GError **error)
{
	g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
	struct matcher matcher = {
		.query = query, .profile = profile, .start_unix_ns = start_unix_ns, .entries = entries
	};
	g_autofree guint8 *results = NULL;

	for (guint i = 0; i < profile->series->len; i++) {
		const GArray *own = ((struct series *)profile->series->pdata[i])->entries;

		g_array_append_vals(entries, own->data, own->len);
	}

	results = evaluate(&matcher, query->where, entries->len, test_entries);
	g_clear_pointer(&matcher.places, places_destroy);
	if (!matcher.error)
		return g_steal_pointer(&results);
	g_propagate_error(error, matcher.error);
	return NULL;
}

/* What is not known turns out as suits the condition best. */
static void test_hopefully(struct matcher *matcher, const struct query_node *node, guint8 *results)
{
	const struct query_comparison *comparison = &node->comparison;

	if (node->kind == QUERY_COMPARISON && comparison->field == FIELD_LABEL &&
	    matcher->known.has(comparison->key.text, matcher->known.data))
		test_labels(matcher, comparison, results);
	else
		memset(results, !matcher->is_negated, matcher->entries->len);
}

guint8 *match_possible(Query *query, const Profile *profile, GArray *entries, struct known_labels known, GError **error)
{
	struct matcher matcher = { .query = query, .profile = profile, .entries = entries, .known = known };
	g_autofree guint8 *results = evaluate(&matcher, query->where, entries->len, test_hopefully);

	if (!matcher.error)
		return g_steal_pointer(&results);
	g_propagate_error(error, matcher.error);
	return NULL;
}

/* Splits each group by its members' @results. */
static void split_groups(guint32 *groups, const guint8 *results, gsize count)
{
	g_autofree guint32 *parts = g_new0(guint32, 2 * (count + 1));
	guint32 last = 0;

	for (gsize i = 0; i < count; i++) {
		guint32 *part = &parts[2 * groups[i] + results[i]];

		*part = *part ?: ++last;
		groups[i] = *part;
	}
}

guint32 *match_alike(Query *query, const Profile *profile, GArray *entries, GError **error)
{
	struct matcher matcher = { .query = query, .profile = profile, .entries = entries };
	g_autofree guint32 *groups = g_new0(guint32, entries->len + 1);

	for (guint i = 0; i < query->comparisons->len; i++) {
		const struct query_comparison *comparison = query->comparisons->pdata[i];
		g_autofree guint8 *results = NULL;

		if (comparison->field != FIELD_LABEL)
			continue;
		results = g_malloc0(entries->len + 1);
		test_labels(&matcher, comparison, results);
		split_groups(groups, results, entries->len);
	}
	if (!matcher.error)
		return g_steal_pointer(&groups);
	g_propagate_error(error, matcher.error);
	return NULL;
}

guint8 *match_places(Query *query, const Profile *profile, Places *places, GError **error)
{
	struct matcher matcher = { .query = query, .profile = profile, .places = places };
	g_autofree guint8 *results =
		evaluate(&matcher, query->where->children->pdata[0], places->all->len, test_places);

	if (!matcher.error)
		return g_steal_pointer(&results);
	g_propagate_error(error, matcher.error);
	return NULL;
}
