// SPDX-License-Identifier: GPL-2.0
#include "lib/query/value.h"

#include <string.h>

#include "lib/error.h"
#include "lib/frame.h"
#include "lib/quantity.h"

/* GLib reads ISO 8601, but wants the seconds. */
static GDateTime *parse_date(const char *text)
{
	g_autoptr(GRegex) shape =
		g_regex_new("^(\\d{4}-\\d\\d-\\d\\d)(?:[T ](\\d\\d:\\d\\d)(:[\\d.]+)? ?(Z|[+-][\\d:]+)?)?$",
			    G_REGEX_CASELESS, 0, NULL);
	g_autoptr(GTimeZone) local = g_time_zone_new_local();
	g_auto(GStrv) parts = g_regex_split(shape, text, 0);
	const char *fields[] = { "", "", "00:00", ":00", "" };
	g_autofree char *whole = NULL, *upper = NULL;

	if (g_strv_length(parts) < 2)
		return NULL;
	for (guint i = 1; i < G_N_ELEMENTS(fields) && parts[i]; i++)
		if (*parts[i])
			fields[i] = parts[i];
	whole = g_strconcat(fields[1], "T", fields[2], fields[3], fields[4], NULL);
	upper = g_ascii_strup(whole, -1);
	return g_date_time_new_from_iso8601(upper, local);
}

gboolean value_parse_time(const char *text, gint64 *ns, gboolean *is_offset)
{
	g_autoptr(GDateTime) date = parse_date(text);

	*is_offset = !date && *text != '@';
	if (date)
		return !__builtin_mul_overflow(
			g_date_time_to_unix(date) * G_USEC_PER_SEC + g_date_time_get_microsecond(date), 1000, ns);

	if (*text == '@') {
		g_autofree char *seconds = g_strconcat(text + 1, "s", NULL);

		return !text[1 + strspn(text + 1, "0123456789.")] && quantity_parse_exact(seconds, ns);
	}
	return quantity_parse_exact(text, ns) && (!*ns || (*ns > 0 && quantity_is_duration(text)));
}

static gboolean interpret_time(struct query_comparison *comparison, GError **error)
{
	if (comparison->test < TEST_LESS)
		return error_usage(error, "time takes <, <=, > and >=, as in time >= 10s and time < 20s");

	comparison->has_number = value_parse_time(comparison->value.text, &comparison->number, &comparison->is_offset);
	return comparison->has_number ||
	       error_usage(error, "time takes an offset from the recording's start such as 90s, a date such as "
				  "2025-03-01 14:30, or seconds since 1970 such as @1740839400");
}

static gboolean interpret_kind(struct query_comparison *comparison, GError **error)
{
	for (guint32 kind = FRAME_NATIVE; kind <= FRAME_MARKER && comparison->test == TEST_EQUAL; kind++) {
		if (!g_ascii_strcasecmp(comparison->value.text, frame_kind_name(&(struct frame){ .kind = kind }))) {
			comparison->number = kind;
			comparison->has_number = TRUE;
			return TRUE;
		}
	}
	return error_usage(error, "kind takes == or !=, and user, kernel or marker");
}

gboolean value_interpret(struct query_comparison *comparison, GError **error)
{
	enum query_field field = comparison->field;
	gboolean orders = comparison->test >= TEST_LESS;

	if (comparison->test == TEST_EXISTS)
		return TRUE;
	if (field == FIELD_TIME)
		return interpret_time(comparison, error);
	if (field == FIELD_KIND)
		return interpret_kind(comparison, error);

	if (comparison->test == TEST_MATCH) {
		if (field == FIELD_LINE)
			return error_usage(error, "line is a number; compare it with ==, < or >");
		comparison->pattern = pattern_create(comparison->value.text, error);
		return comparison->pattern != NULL;
	}

	if (field != FIELD_LABEL && field != FIELD_LINE)
		return !orders ||
		       error_usage(error, "%s is text; compare it with ==, !=, =~ or !~", query_field_name(field));

	comparison->has_number = quantity_parse_exact(comparison->value.text, &comparison->number);
	if (!comparison->has_number && (orders || field == FIELD_LINE))
		return error_usage(error, "expected a whole number of 64 bits, such as 12, 10k, 1.5ms or 4KiB");
	return TRUE;
}
