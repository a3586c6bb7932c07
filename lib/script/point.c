// SPDX-License-Identifier: GPL-2.0
#include "lib/script/point.h"

#include <string.h>

#include "lib/error.h"

#define SECOND_NS     G_GUINT64_CONSTANT(1000000000)
#define MAX_COUNT     G_GUINT64_CONSTANT(4000000000)
#define MAX_NAME_SIZE 8192

static const struct provider {
	const char *name, *short_name;
	guint min_parts, max_parts;
	const char *usage;
} providers[] = {
	[PROVIDER_BEGIN] = { "BEGIN", "BEGIN", 0, 0, "" },
	[PROVIDER_END] = { "END", "END", 0, 0, "" },
	[PROVIDER_INTERVAL] = { "interval", "i", 2, 2, ":s|ms|us|hz:NUMBER" },
	[PROVIDER_PROFILE] = { "profile", "p", 2, 2, ":hz|s|ms|us:NUMBER" },
	[PROVIDER_SOFTWARE] = { "software", "s", 1, 2, ":EVENT[:COUNT]" },
	[PROVIDER_HARDWARE] = { "hardware", "h", 1, 2, ":EVENT[:COUNT]" },
	[PROVIDER_TRACEPOINT] = { "tracepoint", "t", 2, 2, ":GROUP:NAME" },
	[PROVIDER_KPROBE] = { "kprobe", "k", 1, 2, ":[MODULE:]FUNCTION" },
	[PROVIDER_KRETPROBE] = { "kretprobe", "kr", 1, 2, ":[MODULE:]FUNCTION" },
	[PROVIDER_UPROBE] = { "uprobe", "u", 2, 2, ":FILE:FUNCTION" },
	[PROVIDER_URETPROBE] = { "uretprobe", "ur", 2, 2, ":FILE:FUNCTION" },
	[PROVIDER_USDT] = { "usdt", "U", 2, 3, ":FILE:[PROVIDER:]NAME" },
};

/* At single colons outside quotes. Two are a part of a C++ name, except after the provider, where no file is named. */
static GStrv split(const char *text, const char *const *parameters)
{
	g_autoptr(GStrvBuilder) parts = g_strv_builder_new();
	g_autoptr(GString) part = g_string_new(NULL);
	gboolean is_quoted = FALSE, is_first = TRUE;

	for (const char *at = text; *at && part->len < MAX_NAME_SIZE; at++) {
		if (*at == '"') {
			is_quoted = !is_quoted;
		} else if (*at == '$' && !is_quoted && g_ascii_isdigit(at[1])) {
			char *end;
			guint64 index = g_ascii_strtoull(at + 1, &end, 10) - 1;

			if (parameters && index < g_strv_length((char **)parameters))
				g_string_append(part, parameters[index]);
			at = end - 1;
		} else if (*at != ':' || is_quoted) {
			g_string_append_c(part, *at);
		} else if (at[1] == ':' && !is_first) {
			g_string_append_len(part, at++, 2);
		} else {
			g_strv_builder_add(parts, part->str);
			g_string_truncate(part, 0);
			is_first = FALSE;
		}
	}
	g_strv_builder_add(parts, part->str);
	return part->len < MAX_NAME_SIZE ? g_strv_builder_end(parts) : NULL;
}

static gboolean read_count(const char *text, guint64 *count)
{
	char *end;
	double value = g_ascii_strtod(text, &end);

	if (*end || !(value >= 1 && value <= (double)MAX_COUNT))
		return FALSE;
	*count = (guint64)value;
	return (double)*count == value;
}

static gboolean read_period(struct script_point *point)
{
	const char *unit = point->parts[0];
	guint64 count;

	if (!read_count(point->parts[1], &count))
		return FALSE;
	if (g_str_equal(unit, "hz"))
		point->period = SECOND_NS / count;
	else if (g_str_equal(unit, "s"))
		point->period = count * SECOND_NS;
	else if (g_str_equal(unit, "ms"))
		point->period = count * 1000000;
	else if (g_str_equal(unit, "us"))
		point->period = count * 1000;
	return point->period > 0;
}

static gboolean read_parts(struct script_point *point)
{
	const struct provider *provider = &providers[point->provider];
	guint count = g_strv_length(point->parts);

	if (count < provider->min_parts || count > provider->max_parts)
		return FALSE;
	if (point->provider == PROVIDER_INTERVAL || point->provider == PROVIDER_PROFILE)
		return read_period(point);
	if (point->provider == PROVIDER_SOFTWARE || point->provider == PROVIDER_HARDWARE)
		return count == 1 || !*point->parts[1] || read_count(point->parts[1], &point->period);
	return !count || *point->parts[count - 1];
}

/* FUNCTION+9 or 0x2ec00. */
static gboolean is_at_offset(const struct script_point *point)
{
	const char *function, *plus;

	if (point->provider < PROVIDER_KPROBE || point->provider == PROVIDER_USDT)
		return FALSE;
	function = point->parts[g_strv_length(point->parts) - 1];
	plus = strrchr(function, '+');
	return g_ascii_isdigit(*function) || (plus && g_ascii_isdigit(plus[1]));
}

gboolean script_point_parse(const char *text, const char *const *parameters, struct script_point *point, GError **error)
{
	g_auto(GStrv) parts = split(text, parameters);

	if (!parts)
		return error_usage(error, "this probe's name is longer than %d bytes", MAX_NAME_SIZE);

	for (guint i = 0; i < G_N_ELEMENTS(providers); i++) {
		if (g_ascii_strcasecmp(parts[0], providers[i].name) && !g_str_equal(parts[0], providers[i].short_name))
			continue;

		g_free(parts[0]);
		parts[0] = g_strdup(providers[i].name);
		*point = (struct script_point){ .provider = i,
						.name = g_strjoinv(":", parts),
						.parts = g_strdupv(parts + 1) };
		if (!read_parts(point))
			error_usage(error, "this probe is written %s%s", providers[i].name, providers[i].usage);
		else if (is_at_offset(point))
			error_usage(error, "kstrobe probes a function by its name, and not at an offset or an address");
		else
			return TRUE;
		script_point_deinit(point);
		return FALSE;
	}
	return error_usage(error,
			   "'%.60s' is no kind of probe that kstrobe has; there are BEGIN, END, interval, profile, "
			   "software, hardware, tracepoint, kprobe, kretprobe, uprobe, uretprobe and usdt",
			   parts[0]);
}

void script_point_deinit(struct script_point *point)
{
	g_free(point->name);
	g_strfreev(point->parts);
}
