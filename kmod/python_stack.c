// SPDX-License-Identifier: GPL-2.0
/* All but python_stack_walk() runs while user memory is open, and so is inline and calls nothing. */
#include <linux/hash.h>
#include <linux/log2.h>
#include <linux/sizes.h>

#include "arch/arch.h"
#include "python_stack.h"

/*
 * The program decides how long its lists are and where they lead, so a walk may read only so many words. In an NMI it
 * is far fewer, since one slow PMU handler lowers the whole host's sampling rate. A fault costs as much as many reads.
 */
#define MAX_READS     12288
#define MAX_NMI_READS 768
#define FAULT_READS   64
/* Deep stacks are recursion, through a few functions. */
#define RECENT_CODES 16
/* pthread_self() is the thread pointer, or lies just below it. */
#define MAX_THREAD_BLOCK_BYTES SZ_4K

struct walk {
	const struct kstrobe_python_layout *layout;
	u32 flags; /* of the table's row */
	struct python_codes *codes;
	struct kstrobe_python_step *out, *end; /* one more fits at the end */
	int reads_left;
	unsigned int faults;
	struct {
		u64 address, id;
	} recent[RECENT_CODES];
};

/* The aligned word around @object + @offset, or 0. Aligning also drops the tag of a reference in a frame. */
static __always_inline u64 read_word(struct walk *walk, u64 object, u64 offset)
{
	u64 word;

	if (!object)
		return 0;
	walk->reads_left--;
	/* The program chose this address, so the mask must keep it out of the kernel. */
	if (likely(arch_read_user_word((object + offset) & arch_user_address_mask() & ~7UL, &word)))
		return word;
	walk->faults++;
	walk->reads_left -= FAULT_READS;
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

static __always_inline u64 mix_text(struct walk *walk, u64 hash, u64 string)
{
	const struct kstrobe_python_layout *layout = walk->layout;
	bool is_ascii = read_word(walk, string, layout->string_state) >> layout->string_kind_bit & PYTHON_STRING_ASCII;

	return mix_contents(walk, hash, string, layout->string_length,
			    is_ascii ? layout->string_ascii_data : layout->string_other_data);
}

/* A freed code object's address is soon another's, and so are its strings'. So the id takes in what they say. */
static __always_inline u64 identify_code(struct walk *walk, u64 code)
{
	const struct kstrobe_python_layout *layout = walk->layout;
	u32 first_line =
		read_word(walk, code, layout->code_first_line) >> (layout->code_first_line % 8 * BITS_PER_BYTE);
	u64 id = mix(mix(walk->codes->origin_id, code), first_line);

	id = mix_text(walk, id, read_word(walk, code, layout->code_name));
	id = mix_text(walk, id, read_word(walk, code, layout->code_file));
	return mix_contents(walk, id, read_word(walk, code, layout->code_lines), layout->bytes_length,
			    layout->bytes_data);
}

static __always_inline u64 meet_code(struct walk *walk, u64 code)
{
	unsigned int place = hash_64(code, ilog2(RECENT_CODES));

	if (walk->recent[place].address != code) {
		walk->recent[place].address = code;
		walk->recent[place].id = identify_code(walk, code);
		python_codes_meet(walk->codes, walk->recent[place].id, code);
	}
	return walk->recent[place].id;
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

	while (interpreter && walk->reads_left > 0 && !walk->faults) {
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

/* Returns the section's flags. Past the limit it goes on to an entry, without which the frames could not be placed. */
static __always_inline u32 follow_frames(struct walk *walk, u64 frame, u64 cframe)
{
	const struct kstrobe_python_layout *layout = walk->layout;
	bool entry_runs = walk->flags & KSTROBE_PYTHON_ENTRY_RUNS;
	u32 flags = 0;

	while (frame && walk->reads_left > 0) {
		bool is_entry = read_byte(walk, frame, layout->frame_owner) >= layout->entry_owner;
		unsigned int faults;

		if (is_entry && !entry_runs) {
			/* It stands for no function, and is itself a variable of the native frame. */
		} else if (walk->out >= walk->end) {
			flags = KSTROBE_SAMPLE_TRUNCATED;
		} else {
			u64 code = read_word(walk, frame, layout->frame_code) & ~7UL;

			if (!code)
				return KSTROBE_SAMPLE_INCOMPLETE;
			add_step(walk, KSTROBE_PYTHON_FRAME, meet_code(walk, code),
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

void *python_stack_walk(const struct kstrobe_python *python, unsigned long thread_pointer, struct python_codes *codes,
			void *to, u32 limit)
{
	u64 runtime = python->runtime + (python->flags & KSTROBE_PYTHON_BY_PROGRAM ? current->mm->start_code : 0);
	struct kstrobe_python_stack *stack = to;
	struct kstrobe_python_step *steps = (struct kstrobe_python_step *)(stack + 1);
	struct walk walk = { &python->layout, python->flags, codes,
			     steps,	      steps + limit, in_nmi() ? MAX_NMI_READS : MAX_READS };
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
