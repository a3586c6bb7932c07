// SPDX-License-Identifier: GPL-2.0
#include "lib/query/grouping.h"

#include "lib/frame.h"
#include "lib/query/windows.h"

#define NS_PER_SECOND G_GINT64_CONSTANT(1000000000)

/* In UTC, and all of one length, so that their order as text is their order in time. */
static char *describe_time(gint64 unix_ns, gint64 width_ns)
{
	gint64 second_ns = windows_round_down(unix_ns, NS_PER_SECOND);
	g_autoptr(GDateTime) date = g_date_time_new_from_unix_utc(second_ns / NS_PER_SECOND);
	g_autofree char *seconds = g_date_time_format(date, "%Y-%m-%dT%H:%M:%S");
	g_autofree char *fraction = g_strdup_printf(".%09" G_GINT64_FORMAT, unix_ns - second_ns);
	int length = width_ns % 1000000 ? 10 : 4;

	return g_strdup_printf("%s%.*sZ", seconds, width_ns % NS_PER_SECOND ? length : 0, fraction);
}

static gboolean set_text(Profile *profile, struct label *label, char *text)
{
	label->text = profile_add_string(profile, text);
	g_free(text);
	return TRUE;
}

static gboolean value_of_leaf(Profile *profile, const struct query_key *key, guint32 id, const struct view *view,
			      struct label *label)
{
	const struct location *location = profile_location(profile, id);

	if (!id)
		return FALSE;

	switch (key->field) {
	case FIELD_FUNCTION:
		return set_text(profile, label, frame_name(profile, location, location->line, view));
	case FIELD_FILE:
		return set_text(profile, label, g_strdup(frame_file_name(profile, location, location->line)));
	case FIELD_BINARY:
		return set_text(profile, label, g_strdup(frame_binary_name(profile, location)));
	case FIELD_KIND:
		return set_text(profile, label, g_strdup(frame_kind_name(&(struct frame){ .kind = location->kind })));
	default:
		label->text = LABEL_IS_NUMBER;
		label->number = profile_line(profile, location->line)->number;
		return label->number != 0;
	}
}

static gboolean value_of_label(Profile *profile, const struct query_key *key, guint32 set, struct label *label)
{
	guint32 source = profile_find_string(profile, key->field == FIELD_TIME ? LABEL_TIME : key->key.text);
	const struct label *found = source ? profile_find_label(profile, set, source) : NULL;

	if (!found)
		return FALSE;

	label->text = found->text;
	label->number = key->width ? windows_round_down(found->number, key->width) : found->number;
	return key->field != FIELD_TIME || set_text(profile, label, describe_time(label->number, key->width));
}

/* Without a @key, removes the label @name. The work is done once for each set of labels and leaf. */
static void relabel(Profile *profile, const char *name, const struct query_key *key, const struct view *view)
{
	struct label label = { .key = profile_add_string(profile, name) };
	g_autoptr(Intern) cases = intern_create();
	g_autoptr(GArray) sets = g_array_new(FALSE, FALSE, sizeof(guint32));

	for (guint i = 0; i < profile->series->len; i++) {
		g_autoptr(GArray) entries = series_take_entries(profile->series->pdata[i]);

		for (guint j = 0; j < entries->len; j++) {
			struct entry entry = g_array_index(entries, struct entry, j);
			guint32 leaf = key && key->at_leaf ? profile_stack(profile, entry.stack)->location : 0;
			const guint32 inputs[] = { entry.label_set, leaf };
			guint32 id = intern_add(cases, inputs, sizeof(inputs));

			if (id > sets->len) {
				gboolean has = key && (key->at_leaf ? value_of_leaf(profile, key, leaf, view, &label)
								    : value_of_label(profile, key, inputs[0], &label));
				guint32 set = profile_change_label(profile, inputs[0], label.key, has ? &label : NULL);

				g_array_append_val(sets, set);
			}
			entry.label_set = g_array_index(sets, guint32, id - 1);
			series_add_entry(profile->series->pdata[i], entry);
		}
	}
	profile->labels = profile_change_label(profile, profile->labels, label.key, NULL);
}

void grouping_add_labels(const Query *query, Profile *profile, const struct view *view)
{
	for (guint i = 0; i < query->keys->len; i++) {
		const struct query_key *key = &g_array_index(query->keys, struct query_key, i);

		if (key->at_leaf || (key->field < FIELD_FUNCTION && !g_str_equal(key->name, key->key.text)))
			relabel(profile, key->name, key, view);
	}
	if (query_uses(query, FIELD_TIME, FIELD_TIME))
		relabel(profile, LABEL_TIME, NULL, view);
}
