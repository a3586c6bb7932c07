// SPDX-License-Identifier: GPL-2.0
#include "daemon/capture/perf_sample.h"

#include <string.h>

/* As much as fits in a record beside the rest. */
#define STACK_BYTES (62U << 10)

struct register_order {
	guint32 machine;
	guint count, sp;
	guint8 places[KSTROBE_MAX_REGISTERS]; /* by DWARF number: where it is among those that perf gives */
};

#ifdef __aarch64__
#define REGISTER_MASK 0xffffffff
static const struct register_order orders[PERF_SAMPLE_REGS_ABI_64 + 1] = {
	[PERF_SAMPLE_REGS_ABI_64] = { KSTROBE_MACHINE_ARM64, 32, 31, { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
								       11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
								       22, 23, 24, 25, 26, 27, 28, 29, 30, 31 } },
};
#elif defined(__x86_64__)
/* ax, bx, cx, dx, si, di, bp, sp, and r8 to r15 */
#define REGISTER_MASK 0xff00ff
static const struct register_order orders[PERF_SAMPLE_REGS_ABI_64 + 1] = {
	[PERF_SAMPLE_REGS_ABI_32] = { KSTROBE_MACHINE_X86_32, 8, 4, { 0, 2, 3, 1, 7, 6, 4, 5 } },
	[PERF_SAMPLE_REGS_ABI_64] = { KSTROBE_MACHINE_X86_64,
				      16,
				      7,
				      { 0, 3, 2, 1, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 } },
};
#else
#define REGISTER_MASK 0
static const struct register_order orders[PERF_SAMPLE_REGS_ABI_64 + 1];
#endif

void perf_sample_ask(struct perf_event_attr *attributes, gboolean copy_stack)
{
	attributes->sample_type |= PERF_SAMPLE_CALLCHAIN;
	if (!copy_stack || !REGISTER_MASK)
		return;
	attributes->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attributes->sample_regs_user = REGISTER_MASK;
	attributes->sample_stack_user = STACK_BYTES;
}

/*
 * @chain is a count, and then addresses among marks that say whose they are. The user's come last, and are whatever the
 * program has put on its stack, so none of them is a mark.
 */
static void add_frames(struct kstrobe_sample *sample, const guint64 *chain, guint64 max_frames)
{
	guint64 *frames = (guint64 *)(sample + 1), context = 0, count = 0;

	for (guint64 i = 1; i <= chain[0]; i++) {
		if (chain[i] >= (guint64)PERF_CONTEXT_MAX && context != (guint64)PERF_CONTEXT_USER) {
			context = chain[i];
		} else if (context == (guint64)PERF_CONTEXT_KERNEL) {
			frames[count++] = chain[i];
			sample->kernel_frames++;
		} else if (context == (guint64)PERF_CONTEXT_USER) {
			frames[count++] = chain[i];
			sample->user_frames++;
		}
	}

	sample->record.size = sizeof(*sample) + count * sizeof(guint64);
	if (count >= max_frames)
		sample->flags = KSTROBE_SAMPLE_TRUNCATED;
	else if (sample->user_frames)
		sample->flags = SAMPLE_END_UNKNOWN;
}

static void *add_section(struct kstrobe_sample *sample, guint32 type, gsize size)
{
	struct kstrobe_section *section = (void *)((guint8 *)sample + sample->record.size);

	*section = (struct kstrobe_section){ size, type };
	sample->record.size += size;
	return section;
}

/* @fields are the ABI and the registers, and then the stack's room, its bytes, and how many of those are real. */
static void add_copy(struct kstrobe_sample *sample, const guint64 *fields)
{
	const struct register_order *order = &orders[fields[0] < G_N_ELEMENTS(orders) ? fields[0] : 0];
	const guint64 *room = fields + 1 + __builtin_popcount(REGISTER_MASK);
	struct kstrobe_registers *registers;
	struct kstrobe_stack *stack;
	guint64 *values, bytes;

	if (!order->count)
		return;
	registers = add_section(sample, KSTROBE_SECTION_REGISTERS, sizeof(*registers) + order->count * sizeof(guint64));
	registers->machine = order->machine;
	values = (guint64 *)(registers + 1);
	for (guint i = 0; i < order->count; i++)
		values[i] = fields[1 + order->places[i]];

	bytes = *room ? room[1 + *room / sizeof(guint64)] & ~(guint64)7 : 0;
	stack = add_section(sample, KSTROBE_SECTION_STACK, sizeof(*stack) + bytes);
	stack->address = values[order->sp];
	memcpy(stack + 1, room + 1, bytes);
}

void perf_sample_convert(struct kstrobe_sample *sample, const guint64 *fields, gboolean copy_stack, guint64 max_frames)
{
	add_frames(sample, fields, max_frames);
	if (copy_stack && REGISTER_MASK != 0 && sample->user_frames)
		add_copy(sample, fields + 1 + fields[0]);
}
