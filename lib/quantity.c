// SPDX-License-Identifier: GPL-2.0
#include "lib/quantity.h"

#include <math.h>
#include <string.h>

#include "lib/error.h"

#define MAX_DURATION_NS (G_GUINT64_CONSTANT(1) << 60)

#define DIGITS "0123456789."

/* Times the largest unit, it fits 128 bits. */
#define MAX_EXACT_DIGITS 22

struct unit {
	const char *suffix;
	double factor;
};

static const struct unit durations[] = { { "", 1e9 },	  { "ns", 1 },	   { "us", 1e3 }, { "µs", 1e3 },
					 { "ms", 1e6 },	  { "s", 1e9 },	   { "m", 60e9 }, { "min", 60e9 },
					 { "h", 3600e9 }, { "d", 864e11 }, { NULL, 0 } };

static const struct unit counts[] = { { "", 1 }, { "k", 1e3 }, { "M", 1e6 }, { "G", 1e9 }, { NULL, 0 } };

static const struct unit sizes[] = { { "", 1 },		 { "B", 1 },	    { "k", 1 << 10 },	{ "kB", 1 << 10 },
				     { "KiB", 1 << 10 }, { "M", 1 << 20 },  { "MB", 1 << 20 },	{ "MiB", 1 << 20 },
				     { "G", 1 << 30 },	 { "GB", 1 << 30 }, { "GiB", 1 << 30 }, { NULL, 0 } };

/* 0 if there is no such unit. */
static double factor_of(const struct unit *units, const char *suffix)
{
	while (units->suffix && g_ascii_strcasecmp(units->suffix, suffix))
		units++;
	return units->factor;
}

static gboolean parse(const char *text, const struct unit *units, guint64 min, guint64 max, guint64 *result)
{
	g_autofree char *trimmed = g_strstrip(g_strdup(text));
	g_autofree char *digits = g_strndup(trimmed, strspn(trimmed, DIGITS));
	double factor = factor_of(units, g_strchug(trimmed + strlen(digits)));
	char *end;
	double value = round(g_ascii_strtod(digits, &end) * factor);

	if (end == digits || *end || !factor || value < (double)min || value > (double)max)
		return FALSE;
	*result = (guint64)value;
	return TRUE;
}

static const char *suffix_of(const char *text)
{
	text += strspn(text, "+-" DIGITS);
	return text + strspn(text, " ");
}

gboolean quantity_is_duration(const char *text)
{
	const char *suffix = suffix_of(text);

	return *suffix && !g_str_equal(suffix, "M") && factor_of(durations, suffix);
}

gboolean quantity_parse_exact(const char *text, gint64 *number)
{
	const char *digits = text + (*text == '+' || *text == '-'), *suffix = suffix_of(text);
	gsize length = strspn(digits, DIGITS), points = 0;
	gint64 factor = (gint64)(quantity_is_duration(text) ? factor_of(durations, suffix)
							    : factor_of(counts, suffix) ?: factor_of(sizes, suffix));
	__int128 value = 0, divisor = 1;

	/* Addresses in the kernel's half are negative, as a label holds them. */
	if (!g_ascii_strncasecmp(text, "0x", 2))
		return g_ascii_string_to_unsigned(text + 2, 16, 0, G_MAXUINT64, (guint64 *)number, NULL);
	if (!factor || length > MAX_EXACT_DIGITS || digits + length + strspn(digits + length, " ") != suffix)
		return FALSE;

	for (const char *at = digits; at < digits + length; at++) {
		if (*at == '.') {
			points++;
			continue;
		}
		value = value * 10 + (*at - '0');
		divisor *= points ? 10 : 1;
	}
	if (points > 1 || length == points || (factor == 1 && value % divisor))
		return FALSE;

	value = (value * factor + divisor / 2) / divisor;
	return !__builtin_add_overflow(*text == '-' ? -value : value, 0, number);
}

gboolean quantity_parse_duration(const char *flag, const char *text, guint64 *ns, GError **error)
{
	return parse(text, durations, 1, MAX_DURATION_NS, ns) ||
	       error_usage(error, "%s takes a duration such as 30s, 500ms or 5m, up to 36 years, not '%s'", flag, text);
}

char *quantity_describe_duration(guint64 ns)
{
	const struct unit *best = durations + 1;

	for (const struct unit *unit = best; unit->suffix; unit++)
		if (unit->factor > best->factor && ns % (guint64)unit->factor == 0)
			best = unit;
	return g_strdup_printf("%" G_GUINT64_FORMAT "%s", ns / (guint64)best->factor, best->suffix);
}

gboolean quantity_parse_count(const char *flag, const char *text, guint64 max, guint64 *count, GError **error)
{
	return parse(text, counts, 1, max, count) ||
	       error_usage(error, "%s takes a number from 1 to %" G_GUINT64_FORMAT ", not '%s'", flag, max, text);
}

gboolean quantity_parse_bytes(const char *flag, const char *text, guint64 min, guint64 max, guint64 *bytes,
			      GError **error)
{
	g_autofree char *least = g_format_size_full(min, G_FORMAT_SIZE_IEC_UNITS);
	g_autofree char *most = g_format_size_full(max, G_FORMAT_SIZE_IEC_UNITS);

	return parse(text, sizes, min, max, bytes) ||
	       error_usage(error, "%s takes a size from %s to %s, not '%s'", flag, least, most, text);
}

gboolean quantity_parse_percent(const char *flag, const char *text, guint64 max_ppm, guint64 *ppm, GError **error)
{
	static const struct unit units[] = { { "", 1e4 }, { "%", 1e4 }, { NULL, 0 } };

	return parse(text, units, 1, max_ppm, ppm) ||
	       error_usage(error, "%s takes a percentage above 0 and up to %g%%, not '%s'", flag, (double)max_ppm / 1e4,
			   text);
}
