// SPDX-License-Identifier: GPL-2.0
#include "daemon/unwind/unwinder.h"

#include <string.h>

#include "daemon/capture/clock.h"
#include "daemon/python/interleave.h"

/* Past either limit a sample makes do with the rules that there are, and frame pointers. */
#define MAX_WAITING_BYTES ((gsize)32 << 20)
#define MAX_WAIT_NS	  (FILE_FINDER_DEADLINE_S * NS_PER_SECOND)

/* The module forgets an interpreter when its table is crowded. */
#define ENLIST_INTERVAL_NS NS_PER_SECOND

struct waiting_sample {
	struct process process; /* with references to its image and to its space, which holds the next */
	MappedFile *awaited;
	guint cpu;
	gsize bytes;
	struct kstrobe_sample sample[];
};

struct unwinder {
	FileFinder *finder;
	Walker *walker;
	guint max_frames;
	unwound_handler handler;
	void *handler_data;
	PythonCodes *python_codes;
	GByteArray *result;
	guint64 *native_frames, *stack_pointers;
	RuntimeFrame **named_frames;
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
				.python_codes = python_codes_create(),
				.result = g_byte_array_new(),
				.native_frames = g_new(guint64, max_frames),
				.stack_pointers = g_new(guint64, max_frames),
				.named_frames = g_new(RuntimeFrame *, max_frames) };
	return unwinder;
}

static void destroy_waiting(void *data)
{
	struct waiting_sample *waiting = data;

	address_space_unref(waiting->process.space);
	image_unref(waiting->process.image);
	g_free(waiting);
}

void unwinder_destroy(Unwinder *unwinder)
{
	g_queue_clear_full(&unwinder->waiting, destroy_waiting);
	g_byte_array_unref(unwinder->result);
	g_free(unwinder->native_frames);
	g_free(unwinder->stack_pointers);
	g_free(unwinder->named_frames);
	python_codes_destroy(unwinder->python_codes);
	walker_destroy(unwinder->walker);
	g_free(unwinder);
}

/* Returns the end of the copies. */
static guint8 *copy_other_sections(const struct kstrobe_sample *sample, guint8 *to)
{
	for (const struct kstrobe_section *section = NULL; (section = sample_next_section(sample, section));)
		if (section->type != KSTROBE_SECTION_REGISTERS && section->type != KSTROBE_SECTION_STACK &&
		    section->type != KSTROBE_SECTION_INTERRUPTED_STACK && section->type != KSTROBE_SECTION_PYTHON)
			to = mempcpy(to, section, section->size);
	return to;
}

/* Both give @result, which ends with its kernel frames, its user frames. They return its new end. */

static guint8 *put_native_frames(struct kstrobe_sample *result, const struct walk *walk)
{
	result->user_frames = walk->count;
	result->flags |= walk->flags;
	return mempcpy((guint64 *)sample_user_frames(result), walk->frames, walk->count * sizeof(guint64));
}

static guint8 *put_mixed_frames(const Unwinder *unwinder, struct kstrobe_sample *result, const struct walk *walk,
				const struct kstrobe_python_stack *python)
{
	struct mixed_stack mixed = { .frames = (guint64 *)sample_user_frames(result),
				     .named = unwinder->named_frames,
				     .limit = unwinder->max_frames };
	struct runtime_frames *named;

	python_interleave(unwinder->python_codes, python, walk, &mixed);
	if (!mixed.count)
		return put_native_frames(result, walk);
	result->user_frames = mixed.count;
	result->flags |= mixed.flags;

	named = (struct runtime_frames *)(mixed.frames + mixed.count);
	named->section = (struct kstrobe_section){ sizeof(*named) + mixed.count * sizeof(RuntimeFrame *),
						   SECTION_RUNTIME_FRAMES };
	return mempcpy(named->frames, mixed.named, mixed.count * sizeof(RuntimeFrame *));
}

static void remind_of_python(const Unwinder *unwinder, MappedFile *file, const struct kstrobe_sample *sample)
{
	if (sample->record.time_ns < file->enlisted_ns + ENLIST_INTERVAL_NS)
		return;
	file->enlisted_ns = sample->record.time_ns;
	python_interpreter_enlist(mapped_file_python(file), file_finder_programs(unwinder->finder), sample->program_id,
				  sample->origin_id);
}

static const struct kstrobe_sample *make_result(Unwinder *unwinder, const struct kstrobe_sample *sample,
						const struct walk *walk)
{
	const struct kstrobe_python_stack *python = sample_section(sample, KSTROBE_SECTION_PYTHON, sizeof(*python));
	gsize most_bytes = sample->record.size + sizeof(struct runtime_frames) +
			   unwinder->max_frames * (sizeof(guint64) + sizeof(RuntimeFrame *));
	struct kstrobe_sample *result;
	guint8 *end;

	if (G_UNLIKELY(unwinder->result->len < most_bytes))
		g_byte_array_set_size(unwinder->result, most_bytes);
	result = memcpy(unwinder->result->data, sample,
			(const guint8 *)sample_user_frames(sample) - (const guint8 *)sample);
	result->flags &= ~SAMPLE_USER_FLAGS;

	end = python ? put_mixed_frames(unwinder, result, walk, python) : put_native_frames(result, walk);
	result->record.size = copy_other_sections(sample, end) - (guint8 *)result;
	if (walk->python && !python)
		remind_of_python(unwinder, walk->python, sample);
	return result;
}

/* Passes the sample on, or returns the file that it must wait for. */
static MappedFile *try_sample(Unwinder *unwinder, const struct kstrobe_sample *sample, guint cpu,
			      const struct process *process, gboolean can_wait)
{
	struct walk walk = { .frames = unwinder->native_frames,
			     .stack_pointers = unwinder->stack_pointers,
			     .limit = unwinder->max_frames,
			     .can_wait = can_wait };

	if (!walker_walk(unwinder->walker, sample, process->space, &walk)) {
		walk.count = MIN(sample->user_frames, walk.limit);
		walk.flags = sample->flags & SAMPLE_USER_FLAGS;
		memcpy(walk.frames, sample_user_frames(sample), walk.count * sizeof(guint64));
	}
	if (!walk.awaited)
		unwinder->handler(unwinder->handler_data, make_result(unwinder, sample, &walk), cpu, process);
	return walk.awaited;
}

/* The walk would find its files one by one, perhaps after the process has ended. So ask for all on the stack. */
static void request_files(const Unwinder *unwinder, const struct waiting_sample *waiting)
{
	const struct kstrobe_stack *stack = sample_section(waiting->sample, KSTROBE_SECTION_STACK, sizeof(*stack));
	gsize count = stack ? (stack->section.size - sizeof(*stack)) / sizeof(guint64) : 0;
	const AddressSpace *space = waiting->process.space;
	guint64 lowest = space->mappings[space->count - 1].start;

	for (gsize i = 0; i < count; i++) {
		guint64 word = ((const guint64 *)(stack + 1))[i];
		const struct mapping *mapping = word >= lowest ? address_space_find(space, word) : NULL;

		if (mapping && !mapped_file_is_settled(mapping->file))
			file_finder_request(unwinder->finder, mapping->file, &waiting->process, waiting->sample);
	}
}

/* Returns whether it was the first to ask. */
static gboolean await_file(const Unwinder *unwinder, struct waiting_sample *waiting, MappedFile *file)
{
	waiting->awaited = file;
	return file_finder_request(unwinder->finder, file, &waiting->process, waiting->sample);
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
	waiting->bytes = sample->record.size + address_space_holding_bytes(process->space);
	memcpy(waiting->sample, sample, sample->record.size);
	address_space_ref(process->space);
	image_ref(process->image);
	g_queue_push_tail(&unwinder->waiting, waiting);
	unwinder->waiting_bytes += waiting->bytes;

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
	unwinder->waiting_bytes -= waiting->bytes;
	destroy_waiting(waiting);
	return TRUE;
}

void unwinder_add_python_code(Unwinder *unwinder, const struct kstrobe_record *record)
{
	python_codes_add(unwinder->python_codes, record);
}

void unwinder_retry(Unwinder *unwinder, guint64 now_ns)
{
	for (guint left = unwinder->waiting.length; left; left--) {
		struct waiting_sample *waiting = g_queue_pop_head(&unwinder->waiting);

		if (!retry_sample(unwinder, waiting, now_ns < waiting->sample->record.time_ns + MAX_WAIT_NS))
			g_queue_push_tail(&unwinder->waiting, waiting);
	}
	python_codes_expire(unwinder->python_codes, now_ns - MIN(now_ns, MAX_WAIT_NS));
}

gboolean unwinder_holds(const Unwinder *unwinder, guint64 time_ns)
{
	const struct waiting_sample *oldest = unwinder->waiting.head ? unwinder->waiting.head->data : NULL;

	return oldest && oldest->sample->record.time_ns <= time_ns;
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
