// SPDX-License-Identifier: GPL-2.0
/*
 * replay_templates RECORDING TEAMS: writes each batch once for each team, with a service for each of its programs, as a
 * zstd frame of the bare message. Prints the file, the team, and the message's bytes, entries, strings and label sets.
 */
#include <stdio.h>

#include "lib/batch.h"
#include "lib/error.h"
#include "lib/read/files.h"

static guint set_services(Profile *batch, guint team)
{
	struct series *series = batch->series->pdata[0];
	g_autoptr(GArray) entries = series_take_entries(series);

	for (guint i = 0; i < entries->len; i++) {
		struct entry entry = g_array_index(entries, struct entry, i);
		g_autofree char *program =
			g_path_get_basename(profile_label_text(batch, entry.label_set, LABEL_EXECUTABLE));
		g_autofree char *name = g_strdup_printf("team%u-%s", team, program);
		struct label label = { profile_add_string(batch, LABEL_SERVICE), profile_add_string(batch, name), 0 };

		entry.label_set = profile_change_label(batch, entry.label_set, label.key, &label);
		series_add_entry(series, entry);
	}
	return series->entries->len;
}

static void write_template(const Profile *original, guint team)
{
	static guint count;
	g_autofree char *path = g_strdup_printf("template%u", count++);
	g_autoptr(GBytes) message = NULL, frame = NULL;
	g_autoptr(Profile) batch = profile_create();
	guint entries;

	profile_merge(batch, original);
	entries = set_services(batch, team);
	message = batch_pack(batch);
	frame = batch_compress(message);
	if (g_file_set_contents_full(path, g_bytes_get_data(frame, NULL), (gssize)g_bytes_get_size(frame),
				     G_FILE_SET_CONTENTS_NONE, 0600, NULL))
		printf("%s %u %zu %u %u %u\n", path, team, g_bytes_get_size(message), entries,
		       intern_count(batch->strings), intern_count(batch->label_sets));
}

static gboolean write_templates(Profile *batch, void *teams)
{
	for (guint team = 0; team < g_ascii_strtoull(teams, NULL, 10); team++)
		write_template(batch, team);
	return FALSE;
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;

	if (argc != 3)
		return KSTROBE_ERROR_USAGE;
	profile_destroy(read_files_with((const char *[]){ argv[1], NULL },
					(struct file_reading){ .hook = write_templates, .data = argv[2] }, &error));
	return error ? error_report(error) : 0;
}
