// SPDX-License-Identifier: GPL-2.0
#include "daemon/unwind/expression.h"

#include <dwarf.h>

#define MAX_DEPTH 16
#define MAX_BYTES 64

struct evaluator {
	struct cursor code;
	const struct thread_state *thread;
	guint depth;
	guint64 stack[MAX_DEPTH];
};

static void push(struct evaluator *state, guint64 value)
{
	if (state->depth < MAX_DEPTH)
		state->stack[state->depth++] = value;
	else
		cursor_fail(&state->code);
}

static guint64 pop(struct evaluator *state)
{
	if (state->depth)
		return state->stack[--state->depth];
	cursor_fail(&state->code);
	return 0;
}

static void push_register(struct evaluator *state, guint number)
{
	const struct thread_state *thread = state->thread;
	guint64 offset = cursor_sleb128(&state->code);

	if (number == thread->machine->return_address && !thread->machine->has_link_register)
		push(state, thread->pc + offset);
	else if (thread_knows(thread, number))
		push(state, thread->registers[number] + offset);
	else
		cursor_fail(&state->code);
}

static guint64 combine(struct evaluator *state, guint opcode)
{
	guint64 right = pop(state), left = pop(state);

	switch (opcode) {
	case DW_OP_and:
		return left & right;
	case DW_OP_or:
		return left | right;
	case DW_OP_plus:
		return left + right;
	case DW_OP_minus:
		return left - right;
	case DW_OP_mul:
		return left * right;
	case DW_OP_shl:
		return right < 64 ? left << right : 0;
	case DW_OP_shr:
		return right < 64 ? left >> right : 0;
	case DW_OP_ge:
		return (gint64)left >= (gint64)right;
	default:
		cursor_fail(&state->code);
		return 0;
	}
}

static void execute(struct evaluator *state, guint opcode)
{
	struct cursor *code = &state->code;
	guint64 value = 0;

	if (opcode >= DW_OP_lit0 && opcode <= DW_OP_lit31) {
		push(state, opcode - DW_OP_lit0);
	} else if (opcode >= DW_OP_breg0 && opcode <= DW_OP_breg31) {
		push_register(state, opcode - DW_OP_breg0);
	} else if (opcode >= DW_OP_const1u && opcode <= DW_OP_const8s) {
		/* They alternate between unsigned and signed, doubling in size. */
		guint size = 1U << (opcode - DW_OP_const1u) / 2;

		push(state, opcode % 2 ? (guint64)cursor_signed(code, size) : cursor_unsigned(code, size));
	} else if (opcode == DW_OP_constu || opcode == DW_OP_consts) {
		push(state, cursor_leb128(code, opcode == DW_OP_consts));
	} else if (opcode == DW_OP_plus_uconst) {
		value = pop(state);
		push(state, value + cursor_uleb128(code));
	} else if (opcode == DW_OP_deref) {
		if (!thread_read(state->thread, pop(state), &value))
			cursor_fail(code);
		push(state, value);
	} else if (opcode == DW_OP_drop) {
		pop(state);
	} else {
		push(state, combine(state, opcode));
	}
}

gboolean expression_evaluate(struct cursor code, const struct thread_state *thread, const guint64 *cfa, guint64 *result)
{
	guint64 size = cursor_uleb128(&code);
	struct evaluator state = { .code = cursor_take(&code, size), .thread = thread };

	if (size > MAX_BYTES)
		return FALSE;
	if (cfa)
		push(&state, *cfa);
	while (cursor_has_more(&state.code))
		execute(&state, cursor_unsigned(&state.code, 1));
	*result = pop(&state);
	return !state.code.failed;
}
