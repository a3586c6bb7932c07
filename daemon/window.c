// SPDX-License-Identifier: GPL-2.0
#include "daemon/window.h"

#include <string.h>

#include "daemon/capture/clock.h"
#include "lib/sum.h"

#define ANY_TRUNCATED  (KSTROBE_SAMPLE_TRUNCATED | KSTROBE_SAMPLE_KERNEL_TRUNCATED)
#define ANY_INCOMPLETE (KSTROBE_SAMPLE_INCOMPLETE | KSTROBE_SAMPLE_KERNEL_INCOMPLETE)

#define FIBONACCI_FACTOR G_GUINT64_CONSTANT(0x9e3779b97f4a7c15)

#define CONTEXT_START offsetof(struct kstrobe_sample, record.time_ns)
#define CONTEXT_END   offsetof(struct kstrobe_sample, task)
G_STATIC_ASSERT(CONTEXT_END - CONTEXT_START == sizeof(struct key_context));

Window *window_create(guint64 start_ns, const struct window_setting *setting)
{
	static guint64 last_serial;
	Window *window = g_new0(Window, 1);

	window->serial = __atomic_add_fetch(&last_serial, 1, __ATOMIC_RELAXED);
	window->setting = setting;
	window->start_ns = start_ns;
	window->start_unix_ns = clock_to_unix_ns(start_ns);
	window->keys = intern_create();
	window->entries = g_array_new(FALSE, FALSE, sizeof(struct window_entry));
	window->frames = g_array_new(FALSE, FALSE, sizeof(struct user_frame));
	window->moments = g_array_new(FALSE, FALSE, sizeof(struct moment));
	window->files = g_ptr_array_new_with_free_func((GDestroyNotify)mapped_file_unref);
	window->images = g_ptr_array_new_with_free_func((GDestroyNotify)image_unref);
	window->runtime_frames = g_hash_table_new_full(NULL, NULL, (GDestroyNotify)runtime_frame_unref, NULL);
	window->notices = g_ptr_array_new_with_free_func(g_free);
	window->scratch = g_byte_array_new();
	return window;
}

void window_destroy(Window *window)
{
	intern_destroy(window->keys);
	g_array_unref(window->entries);
	g_array_unref(window->frames);
	g_array_unref(window->moments);
	g_ptr_array_unref(window->files);
	g_ptr_array_unref(window->images);
	g_hash_table_unref(window->runtime_frames);
	g_ptr_array_unref(window->notices);
	g_byte_array_unref(window->scratch);
	g_free(window);
}

const struct kstrobe_sample *window_key(const Window *window, guint entry)
{
	return intern_key(window->keys, entry + 1, NULL);
}

struct key_context window_key_context(const struct kstrobe_sample *key)
{
	struct key_context context;

	memcpy(&context, (const guint8 *)key + CONTEXT_START, sizeof(context));
	return context;
}

static gboolean is_c_library(const struct user_frame *frame)
{
	return frame->file && mapped_file_is_c_library(frame->file);
}

/* The best that can be told from addresses alone: the C library calls main() and each thread's function. */
static gboolean looks_whole(const struct user_frame *frames, guint count)
{
	for (guint i = count - 1; is_c_library(&frames[i]) && i > 0; i--)
		if (!is_c_library(&frames[i - 1]))
			return TRUE;
	return FALSE;
}

/* Returns how many addresses were in mappings. What follows one that is not may be private data, and is dropped. */
static guint resolve(const AddressSpace *space, const struct kstrobe_sample *sample, struct user_frame *frames)
{
	RuntimeFrame *const *named = sample_runtime_frames(sample);
	const struct mapping *mapping = NULL;

	for (guint i = 0; i < sample->user_frames; i++) {
		/* A return address may lie in the next function, if the call never returns. */
		guint64 address = sample_user_frames(sample)[i] - (i > 0);

		if (named && named[i]) {
			frames[i] = (struct user_frame){ .runtime = named[i] };
			continue;
		}
		if (!mapping || !mapping_contains(mapping, address))
			mapping = address_space_find(space, address);
		if (!mapping)
			return i;
		frames[i] = (struct user_frame){ mapping->file, { address - mapping->start + mapping->offset } };
	}
	return sample->user_frames;
}

static void hold_runtime_frames(Window *window, const struct kstrobe_sample *sample)
{
	RuntimeFrame *const *named = sample_runtime_frames(sample);

	for (guint i = 0; named && i < sample->user_frames; i++)
		if (named[i] && !g_hash_table_contains(window->runtime_frames, named[i]))
			g_hash_table_add(window->runtime_frames, runtime_frame_ref(named[i]));
}

static void add_user_frames(Window *window, struct window_entry *entry, const struct kstrobe_sample *sample,
			    const struct process *process)
{
	struct user_frame *frames;
	guint count;

	g_array_set_size(window->frames, entry->first_frame + sample->user_frames);
	frames = &g_array_index(window->frames, struct user_frame, entry->first_frame);
	count = resolve(process->space, sample, frames);
	hold_runtime_frames(window, sample);

	for (guint i = 0; i < count; i++) {
		MappedFile *file = frames[i].file;

		if (file && process->image->jit && file_is_jit_memory(file))
			entry->has_jit_frames = entry->has_moments = TRUE;
		if (!file || file->window == window->serial)
			continue;
		file->window = window->serial;
		g_ptr_array_add(window->files, mapped_file_ref(file));
		file_finder_request(window->setting->finder, file, process, sample);
	}

	if (count < sample->user_frames || ((sample->flags & SAMPLE_END_UNKNOWN) && !looks_whole(frames, count)))
		entry->flags = KSTROBE_SAMPLE_INCOMPLETE;
	if (!count)
		frames[count++] = (struct user_frame){};
	entry->frame_count = count;
	g_array_set_size(window->frames, entry->first_frame + count);
}

static const Image *hold_image(Window *window, Image *image)
{
	if (image && image->window != window->serial) {
		image->window = window->serial;
		g_ptr_array_add(window->images, image_ref(image));
	}
	return image;
}

static G_GNUC_NO_INLINE void add_entry(Window *window, const struct kstrobe_sample *sample,
				       const struct process *process)
{
	struct window_entry entry = {
		.image = hold_image(window, process ? process->image
						    : processes_find_image(window->setting->processes, &sample->task)),
		.first_frame = window->frames->len,
		.flags = (sample->flags & ANY_TRUNCATED ? KSTROBE_SAMPLE_TRUNCATED : 0) |
			 (sample->flags & ANY_INCOMPLETE ? KSTROBE_SAMPLE_INCOMPLETE : 0),
	};

	cgroups_want(window->setting->cgroups, sample->cgroup_id);
	if (process && sample->user_frames)
		add_user_frames(window, &entry, sample, process);
	g_array_append_val(window->entries, entry);
	window->bytes += sample->record.size + 2 * sizeof(entry) + entry.frame_count * sizeof(struct user_frame);
}

static G_GNUC_NO_INLINE void add_moment(Window *window, struct moment moment)
{
	g_array_append_val(window->moments, moment);
	window->bytes += sizeof(moment);
}

struct kstrobe_sample *window_begin_key(Window *window, const struct kstrobe_sample *sample, gsize bytes, gsize room)
{
	if (G_UNLIKELY(window->scratch->len < room))
		g_byte_array_set_size(window->scratch, room);
	return memcpy(window->scratch->data, sample, bytes);
}

static guint32 era_of(const Window *window, const struct kstrobe_sample *sample)
{
	return sample->kernel_frames ? module_history_era(window->setting->modules, sample->record.time_ns) : 0;
}

static inline struct key_context context_of(const Window *window, const Observation *observation, guint32 era)
{
	const struct process *process = observation->sample->user_frames ? observation->process : NULL;

	return (struct key_context){ .space_version = process ? process->space->version : 0,
				     .cpu = window->setting->label_cpus ? observation->cpu : 0,
				     .module_era = era };
}

guint32 window_find_entry(Window *window, struct kstrobe_sample *key, const Observation *observation)
{
	const struct key_context context = context_of(window, observation, era_of(window, observation->sample));
	guint32 id;

	memcpy((guint8 *)key + CONTEXT_START, &context, sizeof(context));
	id = intern_add(window->keys, key, key->record.size);
	if (G_UNLIKELY(id > window->entries->len))
		add_entry(window, observation->sample, observation->process);
	return id - 1;
}

void window_add_moment(Window *window, struct moment moment)
{
	struct window_entry *entry = &g_array_index(window->entries, struct window_entry, moment.entry);

	sum_add(&entry->weight, moment.weight);
	entry->samples += moment.samples;
	if (G_UNLIKELY(entry->has_moments || window->setting->keeps_times))
		add_moment(window, moment);
}

static struct recent_key *recent_key_for(Window *window, const struct kstrobe_sample *sample)
{
	guint64 place = sample->record.size > sizeof(*sample) ? *sample_kernel_frames(sample) : 0;
	guint64 mixed = (place + sample->record.size + sample->task.tid) * FIBONACCI_FACTOR;

	return &window->recent[mixed >> (64 - WINDOW_RECENT_BITS)];
}

static gboolean is_key_of(const struct kstrobe_sample *key, const struct kstrobe_sample *sample,
			  struct key_context context)
{
	struct key_context known;

	if (!key || memcmp(key, sample, CONTEXT_START) != 0)
		return FALSE;
	known = window_key_context(key);
	return known.space_version == context.space_version && known.cpu == context.cpu &&
	       known.module_era == context.module_era &&
	       !memcmp((const guint8 *)key + CONTEXT_END, (const guint8 *)sample + CONTEXT_END,
		       sample->record.size - CONTEXT_END);
}

static G_GNUC_NO_INLINE void look_up(Window *window, const Observation *observation, struct recent_key *recent)
{
	const struct kstrobe_sample *sample = observation->sample;
	struct kstrobe_sample *key = window_begin_key(window, sample, sample->record.size, sample->record.size);

	recent->entry = window_find_entry(window, key, observation);
	recent->key = window_key(window, recent->entry);
}

__attribute__((flatten)) void window_add(Window *window, const Observation *observation)
{
	const struct kstrobe_sample *sample = observation->sample;
	guint32 era = era_of(window, sample);
	struct recent_key *recent = recent_key_for(window, sample);

	if (!is_key_of(recent->key, sample, context_of(window, observation, era)))
		look_up(window, observation, recent);
	window_add_moment(window, (struct moment){ .time_ns = sample->record.time_ns,
						   .weight = sample->weight,
						   .entry = recent->entry,
						   .samples = 1 });
}
