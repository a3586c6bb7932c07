// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/remote_answers.h"

#include "lib/intern.h"

#define MAX_BYTES ((gsize)16 << 20)
/* What the tables and the allocator add to each thing, roughly. */
#define OVERHEAD_BYTES 48
#define FILE_BYTES     512

/* Between questions about a file. Each pause is twice the last, until the names are complete. */
#define FIRST_PAUSE_US	  G_TIME_SPAN_SECOND
#define LONGEST_PAUSE_US  G_TIME_SPAN_MINUTE
#define COMPLETE_PAUSE_US (10 * G_TIME_SPAN_MINUTE)

struct remote_answers {
	GHashTable *files; /* by file id */
	Intern *strings;
	gsize bytes;
};

static void destroy_file(void *data)
{
	struct answered_file *file = data;

	g_hash_table_unref(file->places);
	g_free(file);
}

RemoteAnswers *remote_answers_create(void)
{
	RemoteAnswers answers = { g_hash_table_new_full(g_str_hash, g_str_equal, g_free, destroy_file), intern_create(),
				  0 };

	return g_memdup2(&answers, sizeof(answers));
}

void remote_answers_destroy(RemoteAnswers *answers)
{
	g_hash_table_unref(answers->files);
	intern_destroy(answers->strings);
	g_free(answers);
}

gboolean remote_answers_are_full(const RemoteAnswers *answers)
{
	return answers->bytes >= MAX_BYTES;
}

const struct answered_file *remote_answers_find(const RemoteAnswers *answers, const char *file_id)
{
	return g_hash_table_lookup(answers->files, file_id);
}

static const char *keep_string(RemoteAnswers *answers, const char *text)
{
	guint32 count = intern_count(answers->strings), id = intern_add(answers->strings, text, strlen(text) + 1);

	answers->bytes += id > count ? strlen(text) + OVERHEAD_BYTES : 0;
	return intern_key(answers->strings, id, NULL);
}

static struct answered_file *update_file(RemoteAnswers *answers, const char *file_id, const Kstrobe__V1__Answer *answer)
{
	struct answered_file *file = g_hash_table_lookup(answers->files, file_id);
	gint64 now_us = g_get_monotonic_time();

	if (!file || file->edition != answer->edition) {
		file = g_new0(struct answered_file, 1);
		file->edition = answer->edition;
		file->places = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
		g_hash_table_insert(answers->files, g_strdup(file_id), file);
		answers->bytes += FILE_BYTES;
	}
	file->problem = keep_string(answers, answer->problem);
	if (answer->send)
		file->pause_us = file->due_us = 0;
	if (now_us >= file->due_us) {
		file->pause_us = answer->is_complete ? COMPLETE_PAUSE_US
						     : CLAMP(2 * file->pause_us, FIRST_PAUSE_US, LONGEST_PAUSE_US);
		file->due_us = now_us + file->pause_us;
	}
	return file;
}

static gboolean fits(const Kstrobe__V1__Answer *answer, const Kstrobe__V1__Question *question, gsize strings)
{
	gsize frames = 0;

	for (gsize i = 0; i < answer->n_depths; i++) {
		if (answer->depths[i] > INDEX_MAX_FRAMES)
			return FALSE;
		frames += answer->depths[i];
	}
	for (gsize i = 0; i < answer->n_frames; i++)
		if ((i + 1) % NAMES_FRAME_NUMBERS && answer->frames[i] > strings)
			return FALSE;
	return answer->n_depths <= question->n_offsets && answer->n_frames == frames * NAMES_FRAME_NUMBERS &&
	       (!answer->n_start_lines || answer->n_start_lines == frames);
}

static void add_answer(RemoteAnswers *answers, const Kstrobe__V1__Question *question, const Kstrobe__V1__Answer *answer,
		       const char *const *strings)
{
	struct answered_file *file = update_file(answers, question->file_id, answer);
	const guint32 *numbers = answer->frames, *start_lines = answer->n_start_lines ? answer->start_lines : NULL;

	for (gsize i = 0; i < answer->n_depths; i++) {
		gsize size = sizeof(struct answered_place) + answer->depths[i] * sizeof(struct symbol_frame);
		struct answered_place *place = g_malloc(size);

		place->offset = question->offsets[i];
		place->depth = answer->depths[i];
		for (guint at = 0; at < place->depth; at++, numbers += NAMES_FRAME_NUMBERS)
			place->frames[at] =
				(struct symbol_frame){ strings[numbers[0]], strings[numbers[1]], strings[numbers[2]],
						       numbers[3], start_lines ? *start_lines++ : 0 };
		g_hash_table_replace(file->places, &place->offset, place);
		answers->bytes += size + OVERHEAD_BYTES;
	}
}

gboolean remote_answers_add(RemoteAnswers *answers, const Kstrobe__V1__NamesRequest *request,
			    const Kstrobe__V1__NamesReply *reply)
{
	g_autofree const char **strings = g_new(const char *, reply->n_strings + 1);

	if (reply->n_answers != request->n_questions)
		return FALSE;
	for (gsize i = 0; i < reply->n_answers; i++)
		if (!fits(reply->answers[i], request->questions[i], reply->n_strings))
			return FALSE;

	for (gsize id = 0; id <= reply->n_strings; id++)
		strings[id] = keep_string(answers, id ? reply->strings[id - 1] : "");
	for (gsize i = 0; i < reply->n_answers; i++)
		add_answer(answers, request->questions[i], reply->answers[i], strings);
	return TRUE;
}
