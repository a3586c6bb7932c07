// SPDX-License-Identifier: GPL-2.0
/*
 *   heap_v2/PERIOD
 *     t*: OBJECTS: BYTES [OBJECTS: BYTES]     in use, and allocated; then the same for each thread, as t0, t1...
 *   @ ADDRESS ADDRESS...                      each stack, with such lines of its own
 *   MAPPED_LIBRARIES:                         and a copy of /proc/PID/maps
 */
#include "lib/read/jemalloc_dump.h"

#include <math.h>
#include <string.h>

#include "lib/error.h"
#include "lib/read/text_file.h"
#include "lib/sum.h"

#define MAPS_HEADING "MAPPED_LIBRARIES:"

void jemalloc_dump_destroy(JemallocDump *dump)
{
	g_free(dump->text);
	g_array_unref(dump->stacks);
	g_array_unref(dump->addresses);
	g_array_unref(dump->mappings);
	g_free(dump);
}

/* A block is sampled with a chance of 1 - exp(-size / period). jemalloc writes numbers that suit the mean size. */
static struct heap_tally undo_sampling(guint64 objects, guint64 bytes, guint64 period)
{
	double chance = objects && bytes ? -expm1(-(double)bytes / (double)objects / (double)period) : 1;

	return (struct heap_tally){ (guint64)MIN(round((double)bytes / chance), (double)SUM_MAX / 2),
				    (guint64)MIN(round((double)objects / chance), (double)SUM_MAX / 2), objects };
}

/* Passes over a number, and what must follow it. */
static gboolean take_number(char **text, guint base, const char *follower, guint64 *number)
{
	char *end;

	*text += strspn(*text, " ");
	*number = g_ascii_strtoull(*text, &end, base);
	if (!g_ascii_isxdigit(**text) || end == *text || !g_str_has_prefix(end, follower))
		return FALSE;
	*text = end + strlen(follower);
	return TRUE;
}

static gboolean parse_counts(JemallocDump *dump, char *text)
{
	struct jemalloc_stack *stack;
	guint64 numbers[4];

	if (!take_number(&text, 10, ":", &numbers[0]) || !take_number(&text, 10, " [", &numbers[1]) ||
	    !take_number(&text, 10, ":", &numbers[2]) || !take_number(&text, 10, "]", &numbers[3]))
		return FALSE;
	if (!dump->stacks->len)
		return TRUE;

	stack = &g_array_index(dump->stacks, struct jemalloc_stack, dump->stacks->len - 1);
	stack->in_use = undo_sampling(numbers[0], numbers[1], dump->period);
	stack->allocated = undo_sampling(numbers[2], numbers[3], dump->period);
	return TRUE;
}

static gboolean parse_stack(JemallocDump *dump, char *text)
{
	struct jemalloc_stack stack = { .first = dump->addresses->len };

	for (guint64 address; *text; stack.count++) {
		if (!take_number(&text, 16, "", &address))
			return FALSE;
		g_array_append_val(dump->addresses, address);
	}
	g_array_append_val(dump->stacks, stack);
	return TRUE;
}

static gboolean parse_line(JemallocDump *dump, char *line)
{
	if (!dump->period) {
		line += g_str_has_prefix(line, JEMALLOC_MAGIC) ? strlen(JEMALLOC_MAGIC) : strlen(line);
		return take_number(&line, 10, "", &dump->period) && dump->period && !*line;
	}
	if (*line == '@')
		return parse_stack(dump, line + 1);
	if (g_str_has_prefix(line, "t*:"))
		return parse_counts(dump, line + strlen("t*:"));
	return line[0] == 't' && g_ascii_isdigit(line[1]);
}

static void add_mapping(JemallocDump *dump, char *line)
{
	GArray *mappings = dump->mappings;
	struct mapping_report mapping = {};

	if (maps_line_parse(line, TRUE, &mapping) && mapping.start < mapping.end &&
	    (!mappings->len || g_array_index(mappings, struct mapping_report, mappings->len - 1).end <= mapping.start))
		g_array_append_val(mappings, mapping);
}

static int compare_with_mapping(const void *address, const void *data)
{
	const struct mapping_report *mapping = data;

	return (*(const guint64 *)address >= mapping->end) - (*(const guint64 *)address < mapping->start);
}

const struct mapping_report *jemalloc_dump_find(const JemallocDump *dump, guint64 address)
{
	return dump->mappings->len ? bsearch(&address, dump->mappings->data, dump->mappings->len,
					     sizeof(struct mapping_report), compare_with_mapping)
				   : NULL;
}

static gboolean is_jemallocs(const JemallocDump *dump, guint index)
{
	const struct mapping_report *mapping = jemalloc_dump_find(dump, g_array_index(dump->addresses, guint64, index));

	return mapping && g_str_has_prefix(strrchr(mapping->path, '/') ?: "", "/libjemalloc");
}

static void drop_own_frames(JemallocDump *dump)
{
	for (guint i = 0; i < dump->stacks->len; i++) {
		struct jemalloc_stack *stack = &g_array_index(dump->stacks, struct jemalloc_stack, i);

		for (; stack->count > 1 && is_jemallocs(dump, stack->first); stack->count--, stack->own++)
			stack->first++;
	}
}

static gboolean parse(JemallocDump *dump, const char *name, GError **error)
{
	char *rest = dump->text + (g_str_has_prefix(dump->text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
	gboolean is_in_maps = FALSE;

	for (guint number = 1; rest; number++) {
		char *line = g_strstrip(strsep(&rest, "\n"));

		if (is_in_maps)
			add_mapping(dump, line);
		else if (dump->period && g_str_equal(line, MAPS_HEADING))
			is_in_maps = TRUE;
		else if (*line && !parse_line(dump, line) && rest)
			return error_failed(error, "%s, line %u: this is no line of a jemalloc heap profile", name,
					    number);
	}
	drop_own_frames(dump);
	return is_in_maps || error_failed(error, "%s is cut short: it has no " MAPS_HEADING, name);
}

JemallocDump *jemalloc_dump_read(Input *input, GError **error)
{
	g_autoptr(JemallocDump) dump = NULL;
	gsize size;
	const guint8 *bytes = input_peek(input, JEMALLOC_MAX_BYTES + 1, &size);

	if (!input_check(input, error))
		return NULL;
	if (size > JEMALLOC_MAX_BYTES) {
		error_failed(error, "%s is larger than the limit of %u MiB for a jemalloc heap profile",
			     input_name(input), JEMALLOC_MAX_BYTES >> 20);
		return NULL;
	}

	dump = g_new(JemallocDump, 1);
	*dump = (JemallocDump){ .text = g_strndup((const char *)bytes, size),
				.stacks = g_array_new(FALSE, FALSE, sizeof(struct jemalloc_stack)),
				.addresses = g_array_new(FALSE, FALSE, sizeof(guint64)),
				.mappings = g_array_new(FALSE, FALSE, sizeof(struct mapping_report)) };
	return parse(dump, input_name(input), error) ? g_steal_pointer(&dump) : NULL;
}

gboolean jemalloc_dump_begins(const guint8 *head, gsize size)
{
	g_autofree char *text = g_strndup((const char *)head, MIN(size, 256));
	char *start = text + (g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);

	return g_str_has_prefix(g_strchug(start), JEMALLOC_MAGIC);
}

char *jemalloc_dump_parse_name(const char *name, guint64 *pid, guint64 *sequence)
{
	g_auto(GStrv) parts = g_regex_split_simple("^(.*\\.(\\d{1,9}))\\.(\\d{1,18})\\.[fimu]\\d*\\.heap$", name,
						   G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0);

	if (g_strv_length(parts) < 4)
		return NULL;
	*pid = g_ascii_strtoull(parts[2], NULL, 10);
	*sequence = g_ascii_strtoull(parts[3], NULL, 10);
	return g_strdup(parts[1]);
}
