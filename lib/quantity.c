// SPDX-License-Identifier: GPL-2.0
#include "lib/quantity.h"

#include <math.h>
#include <string.h>

#include "lib/error.h"

#define MAX_DURATION_NS (G_GUINT64_CONSTANT(1) << 60)

struct unit {
	const char *suffix;
	double factor;
};

static gboolean parse(const char *text, const struct unit *units, guint64 min, guint64 max, guint64 *result)
{
	g_autofree char *trimmed = g_strstrip(g_strdup(text));
	g_autofree char *digits = g_strndup(trimmed, strspn(trimmed, "0123456789."));
	const char *suffix = g_strchug(trimmed + strlen(digits));
	char *end;
	double value = g_ascii_strtod(digits, &end);

	if (end == digits || *end)
		return FALSE;
	while (units->suffix && g_ascii_strcasecmp(units->suffix, suffix))
		units++;
	value = round(value * units->factor);
	if (!units->suffix || value < (double)min || value > (double)max)
		return FALSE;
	*result = (guint64)value;
	return TRUE;
}

gboolean quantity_parse_duration(const char *flag, const char *text, guint64 *ns, GError **error)
{
	static const struct unit units[] = { { "", 1e9 },     { "ns", 1 },   { "us", 1e3 },   { "ms", 1e6 },
					     { "s", 1e9 },    { "m", 60e9 }, { "min", 60e9 }, { "h", 3600e9 },
					     { "d", 864e11 }, { NULL, 0 } };

	return parse(text, units, 1, MAX_DURATION_NS, ns) ||
	       error_usage(error, "%s takes a duration such as 30s, 500ms or 5m, not '%s'", flag, text);
}

gboolean quantity_parse_count(const char *flag, const char *text, guint64 max, guint64 *count, GError **error)
{
	static const struct unit units[] = { { "", 1 }, { "k", 1e3 }, { "M", 1e6 }, { "G", 1e9 }, { NULL, 0 } };

	return parse(text, units, 1, max, count) ||
	       error_usage(error, "%s takes a number from 1 to %" G_GUINT64_FORMAT ", not '%s'", flag, max, text);
}

gboolean quantity_parse_bytes(const char *flag, const char *text, guint64 min, guint64 max, guint64 *bytes,
			      GError **error)
{
	static const struct unit units[] = { { "", 1 },		{ "B", 1 },	    { "k", 1 << 10 },
					     { "kB", 1 << 10 }, { "KiB", 1 << 10 }, { "M", 1 << 20 },
					     { "MB", 1 << 20 }, { "MiB", 1 << 20 }, { "G", 1 << 30 },
					     { "GB", 1 << 30 }, { "GiB", 1 << 30 }, { NULL, 0 } };
	g_autofree char *least = g_format_size_full(min, G_FORMAT_SIZE_IEC_UNITS);
	g_autofree char *most = g_format_size_full(max, G_FORMAT_SIZE_IEC_UNITS);

	return parse(text, units, min, max, bytes) ||
	       error_usage(error, "%s takes a size from %s to %s, not '%s'", flag, least, most, text);
}

gboolean quantity_parse_percent(const char *flag, const char *text, guint64 max_ppm, guint64 *ppm, GError **error)
{
	static const struct unit units[] = { { "", 1e4 }, { "%", 1e4 }, { NULL, 0 } };

	return parse(text, units, 1, max_ppm, ppm) ||
	       error_usage(error, "%s takes a percentage above 0 and up to %g%%, not '%s'", flag, (double)max_ppm / 1e4,
			   text);
}
