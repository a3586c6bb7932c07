// SPDX-License-Identifier: GPL-2.0
#include "daemon/window_jit.h"

#include "daemon/capture/clock.h"

/* A sample may wait this long for its files, and so come in a later window than its own. */
#define LATEST_SAMPLE_NS (2 * FILE_FINDER_DEADLINE_S * NS_PER_SECOND)

struct jit_namer {
	JitReader *reader;
	Profile *profile;
	GPtrArray *images;   /* that have moments */
	GHashTable *lacking; /* images with a frame that had no name */
	Intern *places;
	GArray *answers; /* by place id - 1 */
	GPtrArray *frames;
};

struct place {
	JitWatch *watch;
	guint64 address;
};

struct answer {
	const RuntimeFrame *frame;
	struct time_span valid;
};

static JitWatch *watch_of(const Image *image)
{
	return g_atomic_pointer_get(&image->jit);
}

JitNamer *jit_namer_create(const Window *window, JitReader *reader, Profile *profile)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	JitNamer *namer = g_new(JitNamer, 1);

	*namer = (JitNamer){ reader,
			     profile,
			     g_ptr_array_new(),
			     g_hash_table_new(NULL, NULL),
			     intern_create(),
			     g_array_new(FALSE, TRUE, sizeof(struct answer)),
			     g_ptr_array_new_with_free_func((GDestroyNotify)runtime_frame_unref) };

	for (guint i = 0; window->moments->len && i < window->entries->len; i++) {
		const struct window_entry *entry = &g_array_index(window->entries, struct window_entry, i);

		if (!entry->has_jit_frames || !g_hash_table_add(seen, (void *)entry->image))
			continue;
		g_ptr_array_add(namer->images, (void *)entry->image);
		jit_reader_refresh(reader, watch_of(entry->image), 0);
	}
	for (guint i = 0; i < namer->images->len; i++)
		jit_process_allow_forgetting(jit_watch_await(watch_of(namer->images->pdata[i])),
					     window->start_ns - MIN(window->start_ns, LATEST_SAMPLE_NS));
	return namer;
}

static struct answer look_up(JitNamer *namer, const struct place *place, guint64 time_ns)
{
	JitProcess *process = jit_watch_await(place->watch);
	struct answer answer = { .valid = { 0, G_MAXUINT64 } };
	g_auto(CodeName) name = {};

	if (jit_process_find(process, place->address, time_ns, &name, &answer.valid)) {
		answer.frame = runtime_frame_create(jit_process_runtime(process)->binary, name.name, name.file ?: "",
						    name.line);
		g_ptr_array_add(namer->frames, (void *)answer.frame);
	}
	return answer;
}

const RuntimeFrame *jit_namer_find(JitNamer *namer, const Image *image, guint64 address, guint64 time_ns)
{
	struct place place = { watch_of(image), address };
	guint32 id = intern_add(namer->places, &place, sizeof(place));
	struct answer *answer;

	g_array_set_size(namer->answers, intern_count(namer->places));
	answer = &g_array_index(namer->answers, struct answer, id - 1);
	if (time_ns >= answer->valid.from_ns && time_ns < answer->valid.until_ns)
		return answer->frame;

	*answer = look_up(namer, &place, time_ns);
	if (!answer->frame && g_hash_table_add(namer->lacking, (void *)image)) {
		jit_reader_refresh(namer->reader, place.watch, JIT_UPDATE_MISSED);
		*answer = look_up(namer, &place, time_ns);
	}
	return answer->frame;
}

void jit_namer_finish(JitNamer *namer)
{
	for (guint i = 0; i < namer->images->len; i++) {
		const Image *image = namer->images->pdata[i];
		g_auto(GStrv) advice = jit_process_advice(jit_watch_await(watch_of(image)),
							  g_hash_table_contains(namer->lacking, image));

		for (char **rest = advice; *rest; rest++) {
			g_autofree char *text = g_strjoin(" ", image_executable(image) ?: "a process", *rest, NULL);

			profile_add_notice(namer->profile, text);
		}
	}

	g_ptr_array_unref(namer->images);
	g_hash_table_unref(namer->lacking);
	intern_destroy(namer->places);
	g_array_unref(namer->answers);
	g_ptr_array_unref(namer->frames);
	g_free(namer);
}
