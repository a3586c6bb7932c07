// SPDX-License-Identifier: GPL-2.0
#include "daemon/unwind/walk.h"

#include "daemon/unwind/step.h"
#include "lib/intern.h"

#define CACHE_BITS 15
#define MAX_RULES  65536

struct cached_rule {
	guint64 key;		 /* the table's serial, and the offset in its file */
	const struct rule *rule; /* NULL if there is none */
	struct plain_rule plain;
};

struct walker {
	Intern *rules;
	struct cached_rule cache[1 << CACHE_BITS];
};

enum outcome {
	STEPPED,
	INTERRUPTED, /* stepped into a frame that a signal stopped, so its address is no return address */
	REACHED_FIRST,
	BROKE,
	LEFT_COPY, /* the frame pointer is this frame's own, but could not be followed */
};

Walker *walker_create(void)
{
	Walker *walker = g_new0(Walker, 1);

	walker->rules = intern_create();
	return walker;
}

void walker_destroy(Walker *walker)
{
	intern_destroy(walker->rules);
	g_free(walker);
}

static G_GNUC_NO_INLINE const struct rule *compute_rule(Walker *walker, const EhFrame *table,
							const struct machine *machine, guint64 offset)
{
	struct rule rule;

	if (!rule_compute(table, machine, offset, &rule))
		return NULL;
	if (intern_count(walker->rules) == MAX_RULES) {
		intern_destroy(walker->rules);
		walker->rules = intern_create();
		memset(walker->cache, 0, sizeof(walker->cache));
	}
	return intern_key(walker->rules, intern_add(walker->rules, &rule, rule_bytes(&rule)), NULL);
}

static struct cached_rule *cache_slot(Walker *walker, guint64 key)
{
	return &walker->cache[key * G_GUINT64_CONSTANT(0x9e3779b97f4a7c15) >> (64 - CACHE_BITS)];
}

static guint64 cache_key(const EhFrame *table, guint64 offset)
{
	return (guint64)eh_frame_serial(table) << 32 | offset;
}

static const struct rule *find_rule(Walker *walker, const EhFrame *table, const struct machine *machine, guint64 offset)
{
	guint64 key = cache_key(table, offset);
	struct cached_rule *slot = cache_slot(walker, key);

	if (offset > G_MAXUINT32)
		return NULL;
	if (G_UNLIKELY(slot->key != key)) {
		const struct rule *rule = compute_rule(walker, table, machine, offset);

		*slot = (struct cached_rule){ key, rule, rule ? rule_as_plain(rule, machine) : (struct plain_rule){} };
	}
	return slot->rule;
}

static struct stack_bytes find_stack(const struct kstrobe_sample *sample, guint32 type)
{
	const struct kstrobe_stack *stack = sample_section(sample, type, sizeof(*stack));

	if (!stack)
		return (struct stack_bytes){};
	return (struct stack_bytes){ stack->address, stack->section.size - sizeof(*stack),
				     (const guint8 *)(stack + 1) };
}

static gboolean load_thread(const struct kstrobe_sample *sample, struct thread_state *thread)
{
	const struct kstrobe_registers *saved = sample_section(sample, KSTROBE_SECTION_REGISTERS, sizeof(*saved));
	const struct machine *machine = saved ? machine_find(saved->machine) : NULL;

	if (!machine || saved->section.size < sizeof(*saved) + machine->register_count * sizeof(guint64))
		return FALSE;
	*thread = (struct thread_state){
		.machine = machine,
		.stacks = { find_stack(sample, KSTROBE_SECTION_STACK),
			    find_stack(sample, KSTROBE_SECTION_INTERRUPTED_STACK) },
		.pc = *sample_user_frames(sample),
		.known = G_MAXUINT32 >> (32 - machine->register_count),
	};
	memcpy(thread->registers, saved + 1, machine->register_count * sizeof(guint64));
	return TRUE;
}

/* A function that has made a call has a link into its own code. Else it has a frame only if that holds the link. */
static gboolean caller_is_in_link_register(const struct thread_state *thread, const struct mapping *mapping)
{
	const struct machine *machine = thread->machine;
	guint64 link = thread->registers[machine->return_address] & machine->code_mask, stored;

	return thread_knows(thread, machine->return_address) && g_str_equal(mapping->file->path, PATH_VDSO) &&
	       !mapping_contains(mapping, link) &&
	       thread_read(thread, thread->registers[machine->fp] + machine->word_bytes, &stored) &&
	       (stored & machine->code_mask) != link;
}

/* The module's copy ends at the stack's top, where a program that has only just begun has its stack pointer. */
static gboolean has_empty_stack(const struct thread_state *thread)
{
	const struct stack_bytes *stack = &thread->stacks[0];

	return stack->size && thread->registers[thread->machine->sp] == stack->address + stack->size;
}

/* For code with frame pointers and without rules. FALSE unless it was stopped where it has no frame of its own. */
static gboolean step_outside_frame(struct thread_state *thread, const struct mapping *mapping, const EhFrame *table)
{
	GBytes *code = mapped_file_code(mapping->file);
	guint64 offset = thread->pc - mapping->start + mapping->offset;

	if (code)
		return step_from_x86_32_prologue(thread, code, thread->pc - mapping->file->start);
	return table && eh_frame_is_frameless_go(table, eh_frame_address(table, offset)) && step_from_frameless(thread);
}

/* Where rules were left out, code that has none may be any function, and its null frame pointer any value. */
static gboolean has_all_rules(const EhFrame *table)
{
	return table && !eh_frame_is_partial(table);
}

/* @is_vouched says that the frame was reached soundly, so that a null frame pointer in it can be believed. */
static enum outcome step_without_rule(struct thread_state *thread, const struct mapping *mapping, gboolean is_vouched)
{
	const struct machine *machine = thread->machine;

	if (machine->has_link_register && g_str_equal(mapping->file->path, PATH_VDSO) && step_over_arm64_signal(thread))
		return INTERRUPTED;
	if (machine->has_link_register && caller_is_in_link_register(thread, mapping)) {
		step_by_link_register(thread);
		return STEPPED;
	}

	if (!thread_knows(thread, machine->fp))
		return BROKE;
	if (!thread->registers[machine->fp])
		return is_vouched ? REACHED_FIRST : BROKE;
	return step_by_frame_pointer(thread) ? STEPPED : LEFT_COPY;
}

static enum outcome step_with_rule(struct thread_state *thread, const struct rule *rule, const EhFrame *table)
{
	if (G_UNLIKELY(rule->is_first_frame))
		return REACHED_FIRST;
	if (G_LIKELY(step_by_rule(thread, rule, table)))
		return rule->is_signal_frame ? INTERRUPTED : STEPPED;
	return step_keeps_frame_pointer(thread, rule) ? LEFT_COPY : BROKE;
}

static gboolean add_frame(struct walk *walk, guint64 address)
{
	if (G_UNLIKELY(walk->count == walk->limit)) {
		walk->flags = KSTROBE_SAMPLE_TRUNCATED;
		return FALSE;
	}
	walk->frames[walk->count++] = address;
	return TRUE;
}

/* The module's outer frames each came from one record of the chain, which we can retrace as far as the copy goes. */
static void join_chain(const struct kstrobe_sample *sample, const struct thread_state *thread, struct walk *walk)
{
	const struct kstrobe_registers *saved = sample_section(sample, KSTROBE_SECTION_REGISTERS, sizeof(*saved));
	guint64 record = ((const guint64 *)(saved + 1))[thread->machine->fp];
	guint index = sample->flags & KSTROBE_SAMPLE_AT_ENTRY ? 2 : 1;

	while (record != thread->registers[thread->machine->fp])
		if (++index >= sample->user_frames || !thread_read(thread, record, &record))
			return;
	if (index >= sample->user_frames)
		return;

	walk->flags =
		sample->flags & SAMPLE_END_UNKNOWN ? KSTROBE_SAMPLE_INCOMPLETE : sample->flags & SAMPLE_USER_FLAGS;
	while (index < sample->user_frames && add_frame(walk, sample_user_frames(sample)[index++]))
		continue;
}

static guint64 word_at(guint64 address)
{
	guint64 word;

	memcpy(&word, GSIZE_TO_POINTER(address), sizeof(word));
	return word;
}

/*
 * Takes the callers that follow in the same mapping, for as long as their rules are cached and plain, and their frames
 * are in the first copy. Most frames pass through here, since it is much quicker than step_by_rule().
 */
static G_GNUC_NO_INLINE void add_plain_callers(Walker *walker, struct thread_state *thread,
					       const struct mapping *mapping, const EhFrame *table, struct walk *walk)
{
	const struct machine *machine = thread->machine;
	const struct stack_bytes *stack = &thread->stacks[0];
	const guint64 first_key = cache_key(table, mapping->offset), size = mapping->end - mapping->start;
	const guint64 to_copy = GPOINTER_TO_SIZE(stack->bytes) - stack->address, top = stack->address + stack->size;
	guint64 pc = thread->pc, sp = thread->registers[machine->sp], fp = thread->registers[machine->fp];
	guint64 *frame = walk->frames + walk->count, *end = walk->frames + walk->limit;
	guint64 *stack_pointer = walk->stack_pointers + walk->count, base_at = 0;

	if (mapping->offset > G_MAXUINT32 || mapping->offset + size > G_MAXUINT32 ||
	    !thread_knows(thread, machine->fp) || sp - stack->address > stack->size || stack->address > G_MAXINT64)
		return;
	for (guint64 place; frame != end && (place = pc - 1 - mapping->start) < size;) {
		const struct cached_rule *slot = cache_slot(walker, first_key + place);
		guint64 cfa = (slot->plain.is_from_fp ? fp : sp) + slot->plain.cfa_offset;

		if (slot->key != first_key + place || !slot->plain.return_address || cfa < sp + slot->plain.deepest ||
		    cfa > top)
			break;
		*frame++ = pc;
		*stack_pointer++ = sp;
		sp = cfa;
		cfa += to_copy;
		pc = word_at(cfa - slot->plain.return_address) & machine->code_mask;
		if (slot->plain.fp)
			fp = word_at(cfa - slot->plain.fp);
		if (slot->plain.base)
			base_at = cfa - slot->plain.base;
	}

	if (base_at) {
		thread->registers[machine->base] = word_at(base_at);
		thread->known |= 1U << machine->base;
	}
	thread->pc = pc;
	thread->registers[machine->sp] = sp;
	thread->registers[machine->fp] = fp;
	walk->count = walk->placed = frame - walk->frames;
}

gboolean walker_walk(Walker *walker, const struct kstrobe_sample *sample, const AddressSpace *space, struct walk *walk)
{
	enum outcome outcome = INTERRUPTED;
	const struct mapping *mapping = NULL;
	const EhFrame *table = NULL;
	const struct rule *rule = NULL;
	struct thread_state thread;

	if (!load_thread(sample, &thread))
		return FALSE;
	walk->count = walk->placed = 0;
	walk->flags = KSTROBE_SAMPLE_INCOMPLETE;
	walk->awaited = walk->python = NULL;

	while (outcome == STEPPED || outcome == INTERRUPTED) {
		guint64 address = thread.pc - (outcome == STEPPED);
		gboolean came_by_chain = walk->count && !rule;

		if (!add_frame(walk, address + (walk->count > 0)))
			return TRUE;
		walk->stack_pointers[walk->placed++] = thread.registers[thread.machine->sp];
		if (!mapping || !mapping_contains(mapping, address)) {
			mapping = address_space_find(space, address);
			if (!mapping)
				return TRUE;
			if (walk->can_wait && !mapped_file_is_settled(mapping->file)) {
				walk->awaited = mapping->file;
				return TRUE;
			}
			table = mapped_file_rules(mapping->file);
			if (mapped_file_python(mapping->file))
				walk->python = mapping->file;
		}

		rule = table ? find_rule(walker, table, thread.machine, address - mapping->start + mapping->offset)
			     : NULL;
		if (G_LIKELY(rule))
			outcome = step_with_rule(&thread, rule, table);
		else if (outcome == INTERRUPTED && step_outside_frame(&thread, mapping, table))
			outcome = STEPPED;
		else
			outcome = step_without_rule(&thread, mapping,
						    came_by_chain || (has_all_rules(table) &&
								      (walk->count > 1 || has_empty_stack(&thread))));

		/* A handler returns to the first byte of its trampoline, not to just after a call. */
		if (G_UNLIKELY(outcome == INTERRUPTED) && walk->count > 1)
			walk->frames[walk->count - 1]++;
		if (rule && outcome == STEPPED && mapping_contains(mapping, thread.pc))
			add_plain_callers(walker, &thread, mapping, table, walk);
	}

	if (outcome == REACHED_FIRST)
		walk->flags = 0;
	else if (outcome == LEFT_COPY)
		join_chain(sample, &thread, walk);
	return TRUE;
}
