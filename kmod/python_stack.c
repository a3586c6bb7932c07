// SPDX-License-Identifier: GPL-2.0
/* All but python_stack_walk() runs while user memory is open, and so is inline and calls nothing. */
#include <linux/hash.h>
#include <linux/sizes.h>

#include "arch/arch.h"
#include "python_stack.h"

/* Of all interpreters and their threads, in the search for our own. */
#define MAX_STATES 2048
/* Past the depth limit the walk goes on to the next entry, without which the reader could not place the frames. */
#define MAX_FRAMES (2 * KSTROBE_MAX_USER_FRAMES)
/* A frozen module's names may never have been paged in, but each try is dear. */
#define MAX_FAULTS 16
/* pthread_self() is the thread pointer, or lies just below it. */
#define MAX_THREAD_BLOCK_BYTES SZ_4K

struct walk {
	const struct kstrobe_python_layout *layout;
	u32 flags; /* of the table's row */
	struct python_codes *codes;
	struct kstrobe_python_step *out, *end; /* one more fits at the end */
	unsigned int faults;
};

/* The aligned word around @object + @offset, or 0. Aligning also drops the tag of a reference in a frame. */
static __always_inline u64 read_word(struct walk *walk, u64 object, u64 offset)
{
	u64 word;

	if (!object)
		return 0;
	/* The program chose this address, so the mask must keep it out of the kernel. */
	if (likely(arch_read_user_word((object + offset) & arch_user_address_mask() & ~7UL, &word)))
		return word;
	walk->faults++;
	return 0;
}

static __always_inline u8 read_byte(struct walk *walk, u64 object, u16 offset)
{
	return read_word(walk, object, offset) >> (offset % 8 * BITS_PER_BYTE);
}

static __always_inline u64 mix(u64 hash, u64 value)
{
	hash = (hash ^ value) * GOLDEN_RATIO_64;
	return hash ^ hash >> 32;
}

/* Of a string or bytes: its length, and a word from each end. */
static __always_inline u64 mix_contents(struct walk *walk, u64 hash, u64 object, u16 length_offset, u16 data_offset)
{
	u64 length = read_word(walk, object, length_offset);

	hash = mix(hash, length);
	/* A shorter one shares its word with bytes that are not its own, and that may change. */
	if (length < sizeof(u64))
		return mix(hash, length ? read_word(walk, object, data_offset) << (64 - length * BITS_PER_BYTE) : 0);
	hash = mix(hash, read_word(walk, object, data_offset));
	return mix(hash, read_word(walk, object, data_offset + length - 1) << (-length % 8 * BITS_PER_BYTE));
}

/* A freed code object's address is soon another's, and so are its strings'. So the id takes in what they say. */
static __always_inline u64 identify_code(struct walk *walk, u64 code)
{
	const struct kstrobe_python_layout *layout = walk->layout;
	u64 id = mix(mix(walk->codes->origin_id, code),
		     (u32)(read_word(walk, code, layout->code_first_line) >> (layout->code_first_line % 8 * 8)));

	id = mix_contents(walk, id, read_word(walk, code, layout->code_name), layout->string_length,
			  layout->string_ascii_data);
	id = mix_contents(walk, id, read_word(walk, code, layout->code_file), layout->string_length,
			  layout->string_ascii_data);
	return mix_contents(walk, id, read_word(walk, code, layout->code_lines), layout->bytes_length,
			    layout->bytes_data);
}

static __always_inline u64 innermost_frame(struct walk *walk, u64 thread, u64 *cframe)
{
	u64 first = read_word(walk, thread, walk->layout->thread_frame);

	*cframe = first;
	return walk->flags & KSTROBE_PYTHON_CFRAMES ? read_word(walk, first, walk->layout->cframe_frame) : first;
}

/* By its own id, since the "current" thread may be the GIL's holder, and C libraries differ in their keys. */
static __always_inline u64 find_innermost_frame(struct walk *walk, u64 runtime, u64 thread_pointer, u64 *cframe)
{
	const struct kstrobe_python_layout *layout = walk->layout;
	u64 interpreter = read_word(walk, runtime, layout->runtime_interpreters);
	u64 thread = read_word(walk, interpreter, layout->interpreter_threads);

	for (unsigned int left = MAX_STATES; interpreter && left && !walk->faults; left--) {
		if (!thread) {
			interpreter = read_word(walk, interpreter, layout->interpreter_next);
			thread = read_word(walk, interpreter, layout->interpreter_threads);
			continue;
		}
		if (thread_pointer - read_word(walk, thread, layout->thread_id) < MAX_THREAD_BLOCK_BYTES) {
			u64 frame = innermost_frame(walk, thread, cframe);

			if (frame)
				return frame;
		}
		thread = read_word(walk, thread, layout->thread_next);
	}
	return 0;
}

static __always_inline void add_step(struct walk *walk, u32 type, u64 value, u32 offset)
{
	walk->out->value = value;
	walk->out->offset = offset;
	walk->out->type = type;
	walk->out++;
}

/* Returns flags for the section. */
static __always_inline u32 follow_frames(struct walk *walk, u64 frame, u64 cframe)
{
	const struct kstrobe_python_layout *layout = walk->layout;
	bool entry_runs = walk->flags & KSTROBE_PYTHON_ENTRY_RUNS;
	u64 last_code = 0, id = 0;
	u32 flags = 0;

	for (unsigned int left = MAX_FRAMES; frame && left; left--) {
		bool is_entry = read_byte(walk, frame, layout->frame_owner) >= layout->entry_owner;
		unsigned int faults = walk->faults;

		if (is_entry && !entry_runs) {
			/* It stands for no function, and is itself a variable of the native frame. */
		} else if (walk->out >= walk->end) {
			flags = KSTROBE_SAMPLE_TRUNCATED;
		} else {
			u64 code = read_word(walk, frame, layout->frame_code) & ~7UL;

			if (!code || faults > MAX_FAULTS)
				return KSTROBE_SAMPLE_INCOMPLETE;
			if (code != last_code) {
				id = identify_code(walk, code);
				python_codes_meet(walk->codes, id, code);
				last_code = code;
			}
			add_step(walk, KSTROBE_PYTHON_FRAME, id,
				 read_word(walk, frame, layout->frame_instruction) - code - layout->code_instructions);
		}

		if (is_entry) {
			if (walk->out > walk->end)
				return KSTROBE_SAMPLE_TRUNCATED;
			add_step(walk, KSTROBE_PYTHON_ENTRY, entry_runs ? cframe : frame, 0);
			if (flags)
				return flags;
			cframe = entry_runs ? read_word(walk, cframe, layout->cframe_previous) : 0;
		}

		faults = walk->faults;
		frame = read_word(walk, frame, layout->frame_previous);
		if (faults != walk->faults)
			return KSTROBE_SAMPLE_INCOMPLETE;
	}
	return frame ? KSTROBE_SAMPLE_TRUNCATED : flags;
}

void *python_stack_walk(const struct kstrobe_python *python, struct pt_regs *regs, struct python_codes *codes, void *to,
			u32 limit)
{
	u64 runtime = python->runtime + (python->flags & KSTROBE_PYTHON_BY_PROGRAM ? current->mm->start_code : 0);
	unsigned long thread_pointer = arch_user_thread_pointer(regs);
	struct kstrobe_python_stack *stack = to;
	struct kstrobe_python_step *steps = (struct kstrobe_python_step *)(stack + 1);
	struct walk walk = { &python->layout, python->flags, codes, steps, steps + limit };
	u64 frame, cframe = 0;
	u32 flags;

	if (!arch_user_open((runtime + python->layout.runtime_interpreters) & arch_user_address_mask()))
		return to;
	frame = find_innermost_frame(&walk, runtime, thread_pointer, &cframe);
	flags = follow_frames(&walk, frame, cframe);
	arch_user_close();

	if (walk.out == steps)
		return to;
	*stack = (struct kstrobe_python_stack){ { (void *)walk.out - to, KSTROBE_SECTION_PYTHON }, flags };
	return walk.out;
}
