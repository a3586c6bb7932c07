/* SPDX-License-Identifier: GPL-2.0 */
/* What a walk knows of a thread at one of its frames: some registers, and the copies of its stack. */
#pragma once

#include "lib/cursor.h"
#include "daemon/unwind/machine.h"

struct stack_bytes {
	guint64 address, size;
	const guint8 *bytes;
};

struct thread_state {
	const struct machine *machine;
	struct stack_bytes stacks[2];
	guint64 pc;
	guint32 known; /* a bit for each register */
	guint64 registers[REGISTER_COUNT];
};

static inline gboolean thread_knows(const struct thread_state *thread, guint64 number)
{
	return number < REGISTER_COUNT && (thread->known >> number & 1);
}

static inline gboolean stack_read(const struct stack_bytes *stack, guint64 address, guint word_bytes, guint64 *value)
{
	guint64 offset = address - stack->address;
	guint32 narrow;

	if (offset >= stack->size || stack->size - offset < word_bytes)
		return FALSE;
	if (word_bytes == sizeof(*value)) {
		memcpy(value, stack->bytes + offset, sizeof(*value));
	} else {
		memcpy(&narrow, stack->bytes + offset, sizeof(narrow));
		*value = narrow;
	}
	return TRUE;
}

/* One word. FALSE if it is not in a copy. */
static inline gboolean thread_read(const struct thread_state *thread, guint64 address, guint64 *value)
{
	return stack_read(&thread->stacks[0], address, thread->machine->word_bytes, value) ||
	       stack_read(&thread->stacks[1], address, thread->machine->word_bytes, value);
}
