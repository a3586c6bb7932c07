// SPDX-License-Identifier: GPL-2.0
#include "daemon/unwind/step.h"

#include "daemon/unwind/expression.h"

/* From the kernel's struct rt_sigframe: siginfo, then ucontext up to its sigcontext, then the fault address. */
#define ARM64_SIGNAL_REGISTERS (128 + 176 + 8)

static const struct recipe *saved_frame_pointer(const struct thread_state *thread, const struct rule *rule)
{
	for (guint i = 0; i < rule->count; i++)
		if (rule->recipes[i].target == thread->machine->fp && rule->recipes[i].kind == RECIPE_AT_OFFSET)
			return &rule->recipes[i];
	return NULL;
}

/* The canonical frame address: the stack pointer before the call. */
static inline gboolean find_cfa(const struct thread_state *thread, const struct rule *rule, const EhFrame *table,
				guint64 *cfa)
{
	const struct recipe *record;

	if (G_UNLIKELY(rule->cfa_is_expression))
		return expression_evaluate(eh_frame_cursor(table, rule->cfa_value), thread, NULL, cfa);
	if (G_LIKELY(thread_knows(thread, rule->cfa_register))) {
		*cfa = thread->registers[rule->cfa_register] + rule->cfa_value;
		return TRUE;
	}

	/* A step by frame pointer on arm64 loses the stack pointer, but the frame's record shows where it is. */
	record = rule->cfa_register == thread->machine->sp ? saved_frame_pointer(thread, rule) : NULL;
	if (record)
		*cfa = thread->registers[thread->machine->fp] - record->value;
	return record != NULL;
}

static G_GNUC_NO_INLINE gboolean follow_rare_recipe(const struct thread_state *thread, const struct recipe *recipe,
						    const EhFrame *table, guint64 cfa, guint64 *value)
{
	switch (recipe->kind) {
	case RECIPE_AT_OFFSET:
		/* Below the stack pointer, an epilogue has already taken it back. perf copies nothing there. */
		*value = thread->registers[recipe->target];
		return cfa + recipe->value < thread->registers[thread->machine->sp] &&
		       thread_knows(thread, recipe->target);
	case RECIPE_IS_OFFSET:
		*value = cfa + recipe->value;
		return TRUE;
	case RECIPE_IN_REGISTER:
		if (!thread_knows(thread, recipe->value))
			return FALSE;
		*value = thread->registers[recipe->value];
		return TRUE;
	case RECIPE_AT_EXPRESSION:
	case RECIPE_IS_EXPRESSION:
		return expression_evaluate(eh_frame_cursor(table, recipe->value), thread, &cfa, value) &&
		       (recipe->kind == RECIPE_IS_EXPRESSION || thread_read(thread, *value, value));
	default:
		return FALSE;
	}
}

gboolean step_by_rule(struct thread_state *thread, const struct rule *rule, const EhFrame *table)
{
	const struct machine *machine = thread->machine;
	guint32 known = thread->known & machine->followed;
	guint64 cfa, values[REGISTER_COUNT];

	if (!find_cfa(thread, rule, table, &cfa))
		return FALSE;
	/* Callers lie higher, which also ends a chain that leads back to itself. */
	if (cfa < thread->registers[machine->sp] && !rule->is_signal_frame)
		return FALSE;

	for (guint i = 0; i < rule->count; i++) {
		const struct recipe *recipe = &rule->recipes[i];

		values[i] = 0;
		if (G_LIKELY(recipe->kind == RECIPE_AT_OFFSET &&
			     thread_read(thread, cfa + recipe->value, &values[i])) ||
		    follow_rare_recipe(thread, recipe, table, cfa, &values[i]))
			known |= 1U << recipe->target;
		else
			known &= ~(1U << recipe->target);
	}
	if (!(known >> rule->return_register & 1))
		return FALSE;

	thread->registers[machine->sp] = cfa;
	for (guint i = 0; i < rule->count; i++)
		thread->registers[rule->recipes[i].target] = values[i];
	thread->pc = thread->registers[rule->return_register] & machine->code_mask;
	/* The call that we came from overwrote it, so each step must find a return address anew. */
	thread->known = (known | 1U << machine->sp) & ~(1U << rule->return_register);
	return TRUE;
}

gboolean step_by_frame_pointer(struct thread_state *thread)
{
	const struct machine *machine = thread->machine;
	guint64 record = thread->registers[machine->fp], caller, return_address;

	if (!thread_knows(thread, machine->fp) || record % machine->word_bytes ||
	    record < thread->registers[machine->sp])
		return FALSE;
	if (!thread_read(thread, record, &caller) || caller == record ||
	    !thread_read(thread, record + machine->word_bytes, &return_address))
		return FALSE;

	thread->pc = return_address & machine->code_mask;
	thread->registers[machine->fp] = caller;
	thread->registers[machine->sp] = record + (guint64)2 * machine->word_bytes;
	thread->known = 1U << machine->fp | (machine->has_link_register ? 0 : 1U << machine->sp);
	return TRUE;
}

gboolean step_over_arm64_signal(struct thread_state *thread)
{
	const struct machine *machine = thread->machine;
	guint64 saved = thread->registers[machine->sp] + ARM64_SIGNAL_REGISTERS,
		record = thread->registers[machine->fp];
	guint64 values[REGISTER_COUNT + 1], caller, link;

	for (guint i = 0; i < G_N_ELEMENTS(values); i++)
		if (!thread_read(thread, saved + i * sizeof(guint64), &values[i]))
			return FALSE;

	/* Above the signal frame, the kernel makes a frame record of two of the saved registers. */
	if (record < saved + sizeof(values) || !thread_read(thread, record, &caller) ||
	    !thread_read(thread, record + sizeof(guint64), &link) || caller != values[machine->fp] ||
	    link != values[machine->return_address])
		return FALSE;

	memcpy(thread->registers, values, sizeof(thread->registers));
	thread->pc = values[REGISTER_COUNT];
	thread->known = G_MAXUINT32;
	return TRUE;
}

gboolean step_from_x86_32_prologue(struct thread_state *thread, GBytes *code, guint64 offset)
{
	enum {
		PUSH_EBP = 0x55,
		RET = 0xc3,
		MOV_ESP_TO_EBP = 0xe589,
		MOV_TOP_AND_RET = 0xc324008b,
		ANY_REGISTER = 0x3800
	};
	const struct machine *machine = thread->machine;
	const guint8 *bytes = g_bytes_get_region(code, sizeof(guint32), offset, 1);
	guint64 top = thread->registers[machine->sp];
	guint32 next;

	if (!bytes)
		return FALSE;
	memcpy(&next, bytes, sizeof(next));
	if ((guint16)next == MOV_ESP_TO_EBP)
		top += machine->word_bytes;
	else if (*bytes != PUSH_EBP && *bytes != RET && (next & ~ANY_REGISTER) != MOV_TOP_AND_RET)
		return FALSE;

	if (!thread_read(thread, top, &thread->pc))
		return FALSE;
	thread->registers[machine->sp] = top + machine->word_bytes;
	return TRUE;
}

gboolean step_from_frameless(struct thread_state *thread)
{
	const struct machine *machine = thread->machine;

	if (machine->has_link_register) {
		if (!thread_knows(thread, machine->return_address))
			return FALSE;
		step_by_link_register(thread);
		return TRUE;
	}
	if (!thread_read(thread, thread->registers[machine->sp], &thread->pc))
		return FALSE;
	thread->registers[machine->sp] += machine->word_bytes;
	return TRUE;
}

void step_by_link_register(struct thread_state *thread)
{
	const struct machine *machine = thread->machine;

	thread->pc = thread->registers[machine->return_address] & machine->code_mask;
	thread->known &= 1U << machine->fp;
}

gboolean step_keeps_frame_pointer(const struct thread_state *thread, const struct rule *rule)
{
	const struct recipe *record = saved_frame_pointer(thread, rule);
	guint64 cfa;

	return record && !rule->cfa_is_expression && find_cfa(thread, rule, NULL, &cfa) &&
	       cfa + record->value == thread->registers[thread->machine->fp];
}
