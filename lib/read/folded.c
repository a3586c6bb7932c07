// SPDX-License-Identifier: GPL-2.0
#include "lib/read/folded.h"

#include <string.h>

#include "lib/error.h"
#include "lib/frame.h"
#include "lib/read/text_file.h"
#include "lib/sum.h"

struct parser {
	Profile *profile;
	struct series *series;
	Intern *fields;		 /* as they are written */
	GArray *locations;	 /* by a field's id - 1 */
	gboolean has_plain_line; /* one with a single number at its end */
};

static guint32 add_location(Profile *profile, char *name)
{
	struct location location = { .kind = frame_name_is_marker(name) ? FRAME_MARKER : FRAME_NATIVE };

	if (g_str_has_suffix(name, KERNEL_MARK_FOLDED)) {
		name[strlen(name) - strlen(KERNEL_MARK_FOLDED)] = '\0';
		location.kind = FRAME_KERNEL;
	}
	location.line = profile_add_named_line(profile, name);
	return profile_add_location(profile, location);
}

static guint32 location_of(struct parser *parser, char *field)
{
	guint32 id = intern_add(parser->fields, field, strlen(field));

	if (id > parser->locations->len) {
		guint32 location = add_location(parser->profile, field);

		g_array_append_val(parser->locations, location);
	}
	return g_array_index(parser->locations, guint32, id - 1);
}

static void add_stack(struct parser *parser, char *fields, guint64 number)
{
	Profile *profile = parser->profile;
	struct entry entry = { .weight = number, .samples = number };
	struct label thread = { .key = profile_add_string(profile, LABEL_THREAD) };

	thread.text = profile_add_string(profile, strsep(&fields, ";"));
	entry.label_set = profile_add_label_set(profile, &thread, 1);
	while (fields)
		entry.stack = profile_add_stack(profile, entry.stack, location_of(parser, strsep(&fields, ";")));
	series_add_entry(parser->series, entry);
}

static gboolean ends_in_number(const char *fields)
{
	const char *space = strrchr(fields, ' ');

	return space && !space[1 + strspn(space + 1, "0123456789")];
}

static gboolean parse_line(struct parser *parser, GString *line, GError **error)
{
	char *text = line->str, *last_word;
	guint64 number;

	if (strlen(text) != line->len)
		return error_failed(error, "it holds a zero byte");

	/* Files that were joined have one at the start of each. */
	if (g_str_has_prefix(text, BYTE_ORDER_MARK))
		text += strlen(BYTE_ORDER_MARK);
	if (!*g_strstrip(text))
		return TRUE;
	/* Taken as one line, a file whose lines end so would give one plausible, wrong stack. */
	if (strchr(text, '\r'))
		return error_failed(error, "it holds a carriage return; lines must end in LF or CRLF");

	last_word = text + strlen(text);
	while (last_word > text && !g_ascii_isspace(last_word[-1]))
		last_word--;
	if (last_word == text || !g_ascii_isdigit(last_word[strlen(last_word) - 1]))
		return error_failed(error, "it does not end in a space and a number");
	if (!g_ascii_string_to_unsigned(last_word, 10, 0, SUM_MAX, &number, NULL))
		return error_failed(error, "'%.40s' is not a whole number from 0 to %" G_GUINT64_FORMAT, last_word,
				    SUM_MAX);

	*last_word = '\0';
	parser->has_plain_line |= !ends_in_number(g_strchomp(text));
	add_stack(parser, text, number);
	return TRUE;
}

static gboolean take_line(Input *input, GString *line, GError **error)
{
	const guint8 *newline = NULL;

	g_string_truncate(line, 0);
	while (!newline && !input_at_end(input)) {
		gsize size;
		const guint8 *data = input_peek(input, 1, &size);

		newline = memchr(data, '\n', size);
		if (newline)
			size = newline + 1 - data;
		if (line->len + size > FOLDED_MAX_LINE_BYTES)
			return error_failed(error, "it is longer than the limit of %u MiB",
					    FOLDED_MAX_LINE_BYTES >> 20);
		g_string_append_len(line, (const char *)data, (gssize)size);
		input_skip(input, size);
	}
	return TRUE;
}

Profile *read_folded(Input *input, GError **error)
{
	g_autoptr(Profile) profile = profile_create();
	g_autoptr(Intern) fields = intern_create();
	g_autoptr(GArray) locations = g_array_new(FALSE, FALSE, sizeof(guint32));
	g_autoptr(GString) line = g_string_new(NULL);
	struct series *series = profile_add_series(profile, "", EVENT_FOLDED, UNIT_COUNT, "folded");
	struct parser parser = { profile, series, fields, locations, FALSE };

	for (guint64 number = 1; !input_at_end(input); number++) {
		g_autoptr(GError) fault = NULL;

		if (take_line(input, line, &fault) && parse_line(&parser, line, &fault))
			continue;
		if (input_check(input, error))
			error_failed(error,
				     "%s, line %" G_GUINT64_FORMAT ": %s. Text is read as folded stacks, such as "
				     "\"thread;main;work 12\"",
				     input_name(input), number, fault->message);
		return NULL;
	}

	if (!input_check(input, error))
		return NULL;
	if (!series->entries->len) {
		error_failed(error, "%s is empty but for blank lines", input_name(input));
		return NULL;
	}
	if (!parser.has_plain_line)
		profile_add_notice(profile,
				   "warning: each folded stack ends in two numbers, and the first is taken as part of "
				   "a name; to compare two profiles, give `kstrobe diff` each of them");
	return g_steal_pointer(&profile);
}
