// SPDX-License-Identifier: GPL-2.0
#include "daemon/unwind/unwinder.h"

#include <string.h>

#include "daemon/capture/clock.h"
#include "daemon/unwind/walk.h"

/* Past either limit a sample makes do with the rules that there are, and frame pointers. */
#define MAX_WAITING_BYTES ((gsize)32 << 20)
#define MAX_WAIT_NS	  (FILE_FINDER_DEADLINE_S * NS_PER_SECOND)

struct waiting_sample {
	struct process process; /* with a reference to its space, which holds the next */
	MappedFile *awaited;
	guint cpu;
	struct kstrobe_sample sample[];
};

struct unwinder {
	FileFinder *finder;
	Walker *walker;
	guint max_frames;
	unwound_handler handler;
	void *handler_data;
	GByteArray *result;
	GQueue waiting;
	gsize waiting_bytes;
};

Unwinder *unwinder_create(FileFinder *finder, guint max_frames, unwound_handler handler, void *handler_data)
{
	Unwinder *unwinder = g_new(Unwinder, 1);

	*unwinder = (Unwinder){ .finder = finder,
				.walker = walker_create(),
				.max_frames = max_frames,
				.handler = handler,
				.handler_data = handler_data,
				.result = g_byte_array_new() };
	return unwinder;
}

static void destroy_waiting(void *data)
{
	struct waiting_sample *waiting = data;

	address_space_unref(waiting->process.space);
	g_free(waiting);
}

void unwinder_destroy(Unwinder *unwinder)
{
	g_queue_clear_full(&unwinder->waiting, destroy_waiting);
	g_byte_array_unref(unwinder->result);
	walker_destroy(unwinder->walker);
	g_free(unwinder);
}

/* Returns the end of the copies. */
static guint8 *copy_other_sections(const struct kstrobe_sample *sample, guint8 *to)
{
	for (const struct kstrobe_section *section = NULL; (section = sample_next_section(sample, section));)
		if (section->type != KSTROBE_SECTION_REGISTERS && section->type != KSTROBE_SECTION_STACK &&
		    section->type != KSTROBE_SECTION_INTERRUPTED_STACK)
			to = mempcpy(to, section, section->size);
	return to;
}

/* Passes the sample on, or returns the file that it must wait for. */
static MappedFile *try_sample(Unwinder *unwinder, const struct kstrobe_sample *sample, guint cpu,
			      const struct process *process, gboolean can_wait)
{
	gsize front_bytes = (const guint8 *)sample_user_frames(sample) - (const guint8 *)sample;
	gsize most_bytes = sample->record.size + unwinder->max_frames * sizeof(guint64);
	struct walk walk = { .limit = unwinder->max_frames, .can_wait = can_wait };
	struct kstrobe_sample *result;

	if (G_UNLIKELY(unwinder->result->len < most_bytes))
		g_byte_array_set_size(unwinder->result, most_bytes);
	result = (struct kstrobe_sample *)unwinder->result->data;
	walk.frames = mempcpy(result, sample, front_bytes);

	if (!walker_walk(unwinder->walker, sample, process->space, &walk)) {
		walk.count = MIN(sample->user_frames, walk.limit);
		walk.flags = sample->flags & SAMPLE_USER_FLAGS;
		memcpy(walk.frames, sample_user_frames(sample), walk.count * sizeof(guint64));
	} else if (walk.awaited) {
		return walk.awaited;
	}

	result->user_frames = walk.count;
	result->flags = (sample->flags & ~SAMPLE_USER_FLAGS) | walk.flags;
	result->record.size = copy_other_sections(sample, (guint8 *)(walk.frames + walk.count)) - (guint8 *)result;
	unwinder->handler(unwinder->handler_data, result, cpu, process);
	return NULL;
}

/* The walk would find its files one by one, perhaps after the process has ended. So ask for all that the stack names.
 */
static void request_files(const Unwinder *unwinder, const struct waiting_sample *waiting)
{
	const struct kstrobe_stack *stack = sample_section(waiting->sample, KSTROBE_SECTION_STACK, sizeof(*stack));
	gsize count = stack ? (stack->section.size - sizeof(*stack)) / sizeof(guint64) : 0;

	for (gsize i = 0; i < count; i++) {
		const struct mapping *mapping =
			address_space_find(waiting->process.space, ((const guint64 *)(stack + 1))[i]);

		if (mapping && !mapped_file_is_settled(mapping->file))
			file_finder_request(unwinder->finder, mapping->file, &waiting->process,
					    (pid_t)waiting->sample->task.tid);
	}
}

/* Returns whether it was the first to ask. */
static gboolean await_file(const Unwinder *unwinder, struct waiting_sample *waiting, MappedFile *file)
{
	waiting->awaited = file;
	return file_finder_request(unwinder->finder, file, &waiting->process, (pid_t)waiting->sample->task.tid);
}

void unwinder_add(Unwinder *unwinder, const struct kstrobe_sample *sample, guint cpu, const struct process *process)
{
	MappedFile *file = try_sample(unwinder, sample, cpu, process, unwinder->waiting_bytes < MAX_WAITING_BYTES);
	struct waiting_sample *waiting;

	if (G_LIKELY(!file))
		return;

	waiting = g_malloc(sizeof(*waiting) + sample->record.size);
	waiting->process = *process;
	waiting->cpu = cpu;
	memcpy(waiting->sample, sample, sample->record.size);
	address_space_ref(process->space);
	g_queue_push_tail(&unwinder->waiting, waiting);
	unwinder->waiting_bytes += sample->record.size;

	if (await_file(unwinder, waiting, file))
		request_files(unwinder, waiting);
}

/* Returns whether it has left. */
static gboolean retry_sample(Unwinder *unwinder, struct waiting_sample *waiting, gboolean can_wait)
{
	MappedFile *file = waiting->awaited;

	if (!can_wait || mapped_file_is_settled(file))
		file = try_sample(unwinder, waiting->sample, waiting->cpu, &waiting->process, can_wait);
	if (file) {
		await_file(unwinder, waiting, file);
		return FALSE;
	}
	unwinder->waiting_bytes -= waiting->sample->record.size;
	destroy_waiting(waiting);
	return TRUE;
}

void unwinder_retry(Unwinder *unwinder, guint64 now_ns)
{
	for (guint left = unwinder->waiting.length; left; left--) {
		struct waiting_sample *waiting = g_queue_pop_head(&unwinder->waiting);

		if (!retry_sample(unwinder, waiting, now_ns < waiting->sample->record.time_ns + MAX_WAIT_NS))
			g_queue_push_tail(&unwinder->waiting, waiting);
	}
}

void unwinder_flush(Unwinder *unwinder)
{
	struct identity identity;

	for (struct waiting_sample *waiting; (waiting = g_queue_pop_head(&unwinder->waiting));) {
		do
			file_finder_await(unwinder->finder, waiting->awaited, &identity);
		while (!retry_sample(unwinder, waiting, mapped_file_is_settled(waiting->awaited)));
	}
}
