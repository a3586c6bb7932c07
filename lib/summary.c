// SPDX-License-Identifier: GPL-2.0
#include "lib/summary.h"

#include "lib/text.h"

enum stack_state summary_state_under(enum frame_kind kind, const char *name)
{
	if (kind != FRAME_MARKER || g_str_equal(name, FRAME_WOKEN_BY))
		return STACK_WHOLE;
	return g_str_equal(name, FRAME_TRUNCATED) ? STACK_TRUNCATED : STACK_INCOMPLETE;
}

static enum stack_state state_under(const Profile *profile, const struct location *root)
{
	const struct function *function = profile_function(profile, profile_line(profile, root->line)->function);

	return summary_state_under(root->kind, profile_string(profile, function->name));
}

struct summary summary_of_totals(const struct series *series)
{
	struct summary summary = { 0 };

	for (guint i = 0; i < series->entries->len; i++) {
		const struct entry *entry = &g_array_index(series->entries, struct entry, i);

		amount_add(&summary.total, (struct amount){ entry->weight, entry->samples });
	}
	summary.unfiltered = summary.total;
	amount_add(&summary.unfiltered, series->left_out);
	return summary;
}

struct summary summary_of(const Profile *profile, const struct series *series)
{
	guint32 count = intern_count(profile->stacks);
	g_autofree guint8 *states = g_new0(guint8, count + 1);
	struct summary summary = summary_of_totals(series);

	for (guint32 id = 1; id <= count; id++) {
		const struct stack *stack = profile_stack(profile, id);

		states[id] = stack->caller ? states[stack->caller]
					   : state_under(profile, profile_location(profile, stack->location));
	}

	for (guint i = 0; i < series->entries->len; i++) {
		const struct entry *entry = &g_array_index(series->entries, struct entry, i);
		struct amount amount = { entry->weight, entry->samples };

		if (states[entry->stack] == STACK_INCOMPLETE)
			amount_add(&summary.incomplete, amount);
		else if (states[entry->stack] == STACK_TRUNCATED)
			amount_add(&summary.truncated, amount);
	}
	return summary;
}

static void append_weight(GString *text, const struct series *series, guint64 weight)
{
	g_autofree char *amount = amount_describe(weight, series->unit);

	g_string_append_printf(text, " weighing %s", amount);
	if (!g_str_equal(series->unit, UNIT_NANOSECONDS) && !g_str_equal(series->unit, UNIT_COUNT))
		g_string_append_printf(text, " %s", series->unit);
}

/* NULL if there are none. */
static char *describe_losses(const struct series *series)
{
	GString *text = g_string_new(NULL);

	for (guint i = 0; i < series->losses->len; i++) {
		const struct loss *loss = &g_array_index(series->losses, struct loss, i);

		g_string_append_printf(text, "%s%" G_GUINT64_FORMAT " sample%s", i ? ", " : "", loss->samples,
				       loss->samples == 1 ? "" : "s");
		if (loss->weight)
			append_weight(text, series, loss->weight);
		g_string_append_printf(text, " (%s)", loss->cause);
	}
	return g_string_free(text, !text->len);
}

char *summary_loss_warning(const struct series *series)
{
	g_autofree char *losses = describe_losses(series);

	return losses ? g_strdup_printf("warning: %s lost %s", series->event, losses) : NULL;
}

char *summary_match(const Profile *profile, const struct series *series, struct summary summary)
{
	GString *text = g_string_new(NULL);

	g_string_printf(text, "%.2f%% of ",
			summary.unfiltered.weight ? amount_percent(summary.total.weight, summary.unfiltered.weight)
						  : amount_percent(summary.total.samples, summary.unfiltered.samples));
	if (g_str_equal(series->event, EVENT_FOLDED)) {
		g_string_append_printf(text, "%" G_GUINT64_FORMAT, summary.unfiltered.weight);
	} else {
		g_string_append_printf(text, "%" G_GUINT64_FORMAT " samples", summary.unfiltered.samples);
		append_weight(text, series, summary.unfiltered.weight);
	}
	g_string_append_printf(text, ", where %s", profile->filter);
	return g_string_free(text, FALSE);
}

static void describe_event(GString *line, const struct series *series)
{
	g_string_printf(line, "Event:    %s, source %s", series->event, series->source);
	if (series->frequency_hz)
		g_string_append_printf(line, ", at %u Hz", series->frequency_hz);
	else if (series->period)
		g_string_append_printf(line, ", period %" G_GUINT64_FORMAT, series->period);
}

static void describe_samples(GString *line, const Profile *profile, const struct series *series, struct amount total)
{
	g_autofree char *duration = amount_describe(profile->duration_ns, UNIT_NANOSECONDS);

	if (g_str_equal(series->event, EVENT_FOLDED)) {
		g_string_printf(line, "Total:    %" G_GUINT64_FORMAT ", in no stated unit", total.weight);
		return;
	}

	g_string_printf(line, "Samples:  %" G_GUINT64_FORMAT, total.samples);
	append_weight(line, series, total.weight);
	if (profile->duration_ns)
		g_string_append_printf(line, ", taken over %s", duration);
	if (series->throttled)
		g_string_append_printf(line, "; %" G_GUINT64_FORMAT "%s throttled by the cost budget",
				       series->throttled, profile->filter ? ", matching or not," : "");
}

static void add_line(GPtrArray *lines, const GString *line)
{
	g_ptr_array_add(lines, text_for_terminal(line->str));
}

GStrv summary_lines(const Profile *profile, const struct series *series)
{
	struct summary summary = summary_of(profile, series);
	g_autofree char *losses = describe_losses(series);
	g_autoptr(GString) line = g_string_new(NULL);
	GPtrArray *lines = g_ptr_array_new();

	describe_event(line, series);
	add_line(lines, line);

	describe_samples(line, profile, series, summary.total);
	add_line(lines, line);

	if (profile->filter) {
		g_autofree char *match = summary_match(profile, series, summary);

		g_string_printf(line, "Matched:  %s", match);
		add_line(lines, line);
	}

	g_string_printf(line, "Lost:     %s%s", losses ? losses : "none",
			losses && profile->filter ? ", matching or not" : "");
	add_line(lines, line);

	g_string_printf(line, "Stacks:   %.1f%% incomplete",
			amount_percent(summary.incomplete.weight, summary.total.weight));
	if (summary.truncated.weight)
		g_string_append_printf(line, ", %.1f%% truncated",
				       amount_percent(summary.truncated.weight, summary.total.weight));
	add_line(lines, line);

	g_ptr_array_add(lines, NULL);
	return (GStrv)g_ptr_array_free(lines, FALSE);
}

void summary_print(const Profile *profile, const struct series *series, FILE *out)
{
	g_auto(GStrv) lines = summary_lines(profile, series);

	for (char **line = lines; *line; line++)
		fprintf(out, "%s\n", *line);
	fputc('\n', out);
}
