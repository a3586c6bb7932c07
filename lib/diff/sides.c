// SPDX-License-Identifier: GPL-2.0
#include "lib/diff/sides.h"

#include "lib/error.h"

static const char *const flags[] = { "--before", "--after" };

static gboolean has_conditions(const Sides *sides)
{
	return sides->conditions[DIFF_BEFORE] || sides->conditions[DIFF_AFTER];
}

static gboolean has_one_range(const Sides *sides)
{
	return !sides->before_since && !sides->before_until &&
	       (has_conditions(sides) || sides->source == DIFF_TWO_FILES);
}

/* Unless it is said otherwise, before ends where after begins, and is as long. */
static gboolean parse_range_before(Sides *sides, GError **error)
{
	const struct time_range *after = &sides->ranges[DIFF_AFTER];
	gint64 end_unix_ns = MIN(after->until_unix_ns, g_get_real_time() * 1000);
	struct time_range *before = &sides->ranges[DIFF_BEFORE];

	before->until_unix_ns = after->since_unix_ns;
	if (sides->before_until &&
	    !time_range_parse_moment("--before-until", sides->before_until, &before->until_unix_ns, error))
		return FALSE;

	before->since_unix_ns = MAX(before->until_unix_ns - MAX(end_unix_ns - after->since_unix_ns, 1), 1);
	if (sides->before_since &&
	    !time_range_parse_moment("--before-since", sides->before_since, &before->since_unix_ns, error))
		return FALSE;
	return before->since_unix_ns < before->until_unix_ns ||
	       error_usage(error, "the time before must begin earlier than it ends, which is at %s; a duration counts "
				  "back from now",
			   sides->before_until ?: sides->since ?: DEFAULT_SINCE);
}

static gboolean parse_ranges(Sides *sides, GError **error)
{
	gboolean lacks_start = sides->source != DIFF_RECORDER && !sides->since;

	if (lacks_start && !has_one_range(sides))
		return error_usage(error, "%s",
				   sides->before_since || sides->before_until
					   ? "on files, --before-since and --before-until need --since"
					   : "one file needs --before, --after or --since to tell the sides apart; or "
					     "name a second file");

	if (!time_range_parse("--", lacks_start ? "@0" : sides->since, sides->until, &sides->ranges[DIFF_AFTER], error))
		return FALSE;
	sides->ranges[DIFF_BEFORE] = sides->ranges[DIFF_AFTER];
	return has_one_range(sides) || parse_range_before(sides, error);
}

static gboolean add_conditions(Query *query, const Sides *sides, enum diff_side side, GError **error)
{
	for (char **text = sides->conditions[side]; text && *text; text++)
		if (!query_add_where(query, flags[side], *text, error))
			return FALSE;
	return TRUE;
}

/* Where nothing else tells it from the other, a side without a condition is all that the other is not. */
static gboolean add_opposite(Query *query, const Sides *sides, enum diff_side side, GError **error)
{
	enum diff_side other = DIFF_BEFORE + DIFF_AFTER - side;
	g_autoptr(Query) others = query_create();
	g_autofree char *text = NULL;

	if (sides->conditions[side] || sides->source == DIFF_TWO_FILES || !has_one_range(sides))
		return TRUE;
	if (!add_conditions(others, sides, other, error))
		return FALSE;
	text = g_strdup_printf("not (%s)", others->where_text->str);
	return query_add_where(query, flags[other], text, error);
}

gboolean sides_prepare(Sides *sides, const Presenter *presenter, GError **error)
{
	if (!parse_ranges(sides, error))
		return FALSE;

	for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
		Selection *selection = selection_create(presenter->where, presenter->by, FALSE, error);

		sides->selections[side] = selection;
		if (!selection || !add_conditions(selection->query, sides, side, error) ||
		    !add_opposite(selection->query, sides, side, error))
			return FALSE;

		g_ptr_array_unref(selection->schemas);
		selection->schemas = g_ptr_array_ref(presenter->selection->schemas);
	}
	return TRUE;
}

void sides_deinit(Sides *sides)
{
	for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
		g_strfreev(sides->conditions[side]);
		g_clear_pointer(&sides->selections[side], selection_destroy);
	}
	g_free(sides->since);
	g_free(sides->until);
	g_free(sides->before_since);
	g_free(sides->before_until);
	g_free(sides->run);
}
