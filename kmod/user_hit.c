// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>
#include <linux/uprobes.h>

#include "arch/arch.h"
#include "probe_hit.h"
#include "stack_repair.h"
#include "user_hit.h"
#include "user_page.h"

#ifdef CONFIG_UPROBES
/* For one probe at one hit. A list has this many strings, and one more page. */
#define MAX_FAULTS (KSTROBE_MAX_STRINGS + 1)

/* Returns whether the hit must be repeated. */
static bool read_in_page(struct hit *hit, unsigned int *faults, unsigned int *pauses)
{
	if (likely(!hit->faulted))
		return false;
	/* A number may straddle two pages. */
	if (!user_page_read_in(hit->absent, pauses) || !user_page_read_in(hit->absent_last, pauses))
		hit->may_fault &= ~hit->faulted;
	if (++*faults == MAX_FAULTS)
		hit->may_fault = 0;
	hit->faulted = 0;
	return true;
}

static void run_probe(struct probe *probe, struct hit *hit, unsigned int *pauses)
{
	unsigned int faults = 0;

	hit->may_fault = U16_MAX;
	do
		hit_probe(probe, hit);
	while (read_in_page(hit, &faults, pauses));
}

/* The stack's page may have gone while the function waited. Returns 0 if it cannot be had. */
static unsigned long read_caller(struct pt_regs *regs, unsigned int *pauses)
{
	unsigned long caller = stack_repair_caller(current, regs);

	if (unlikely(!caller) && !ARCH_LINK_REGISTER && user_page_read_in(user_stack_pointer(regs), pauses))
		return stack_repair_caller(current, regs);
	return caller;
}

static struct open_calls *claim_open_calls(struct thread_table *table)
{
	struct thread_row *row = thread_table_find(table, current);
	unsigned long flags;

	if (unlikely(!row)) {
		local_irq_save(flags);
		row = thread_table_claim(table);
		local_irq_restore(flags);
	}
	if (!row)
		return NULL;
	if (unlikely(!row->open))
		row->open = kzalloc(sizeof(*row->open), GFP_KERNEL_ACCOUNT | __GFP_NORETRY | __GFP_NOWARN);
	return row->open;
}

/* Without it, the kernel will not probe this call's return. */
static bool has_room_for_trampoline(void)
{
	return current->utask->depth < MAX_URETPROBE_DEPTH;
}

static void note_entry(struct probe *probe, struct pt_regs *regs, unsigned int *pauses)
{
	struct hit hit = { .regs = regs, .address = instruction_pointer(regs), .may_fault = U16_MAX };
	struct open_call call = { .probe = probe->index, .sp = user_stack_pointer(regs) };
	bool by_exits = probe->request.flags & KSTROBE_PROBE_BY_EXITS;
	bool is_wanted, is_chained = false;
	struct open_calls *open;
	unsigned int faults = 0;

	do
		is_wanted = hit_entry(probe, &hit, &call.call);
	while (read_in_page(&hit, &faults, pauses));
	if (!is_wanted)
		return;

	if (unlikely(probe->needs_trampoline && !has_room_for_trampoline())) {
		hit_miss(probe);
		return;
	}
	if (!(probe->request.flags & KSTROBE_PROBE_PAIR))
		return;

	open = claim_open_calls(&probe->site->set->threads);
	if (by_exits)
		call.caller = read_caller(regs, pauses);
	else
		is_chained =
			open && open_calls_reach(open, call.sp) && stack_may_be_trampoline(stack_read_caller(regs));
	if (!open || !open_calls_push(open, &call, is_chained))
		hit_miss(probe);
}

/* What a return takes from the stack. */
static unsigned int popped_bytes(struct pt_regs *regs)
{
	return ARCH_LINK_REGISTER ? 0 : arch_user_word_bytes(regs);
}

/* Takes out the call that @regs have returned from. Returns where it was, or NULL. */
static struct open_calls *find_entry(const struct probe *probe, struct pt_regs *regs, struct open_call *call)
{
	const struct thread_row *row = thread_table_find(&probe->site->set->threads, current);
	unsigned long entry_sp = user_stack_pointer(regs) - popped_bytes(regs);

	return row && row->open && open_calls_pop(row->open, probe->index, entry_sp, call) ? row->open : NULL;
}

/*
 * An exit may lie in another function, which this one jumps to and others call. The entry at its depth may then be one
 * that an exception has left behind. @regs are those after the return.
 */
static void take_exit(const struct probe_exit *exit, unsigned long address, struct pt_regs *regs, unsigned int *pauses)
{
	struct open_call call;
	struct hit hit = { .regs = regs, .address = address, .call = &call.call };
	struct open_calls *open = find_entry(exit->probe, regs, &call);

	if (unlikely(open && !(call.caller && instruction_pointer(regs)))) {
		hit_miss(exit->probe);
	} else if (!open || call.caller != (u32)instruction_pointer(regs) ||
		   (exit->type == KSTROBE_EXIT_ARRIVAL && !call.is_jumping)) {
		hit_in_vain(exit->probe);
	} else if (exit->type == KSTROBE_EXIT_JUMP || exit->type == KSTROBE_EXIT_ARRIVAL) {
		/* A loop may pass here without end. */
		if (exit->type == KSTROBE_EXIT_JUMP)
			hit_in_vain(exit->probe);
		call.is_jumping = exit->type == KSTROBE_EXIT_JUMP;
		open_calls_push(open, &call, true);
	} else if (exit->type == KSTROBE_EXIT_MISSED) {
		hit_miss(exit->probe);
	} else {
		run_probe(exit->probe, &hit, pauses);
	}
}

/* The thread's own registers stay as they are. */
static noinline void take_exits_as_if_returned(const struct site *site, struct pt_regs *regs, unsigned int *pauses)
{
	struct pt_regs returned = *regs;
	const struct probe_exit *exit;

	instruction_pointer_set(&returned, read_caller(regs, pauses));
	returned.sp += popped_bytes(regs);
	for_each_exit(exit, site)
		take_exit(exit, instruction_pointer(regs), &returned, pauses);
}

void user_hit_instruction(const struct site *site, struct pt_regs *regs)
{
	struct hit hit = { .regs = regs, .address = instruction_pointer(regs), .is_at_entry = true };
	unsigned int pauses = 0;
	struct probe *probe;

	for_each_probe(probe, site)
		if (!probe->is_return)
			run_probe(probe, &hit, &pauses);
	for_each_probe(probe, site)
		if (probe->is_return)
			note_entry(probe, regs, &pauses);
	if (site->exits)
		take_exits_as_if_returned(site, regs, &pauses);
}

static void miss_exits(const struct site *site, struct pt_regs *regs, unsigned int *pauses)
{
	const struct thread_row *row = thread_table_find(&site->set->threads, current);
	u32 caller = read_caller(regs, pauses);
	const struct probe_exit *exit;
	struct open_call call;

	for_each_exit(exit, site)
		if (row && row->open &&
		    open_calls_pop(row->open, exit->probe->index, user_stack_pointer(regs), &call) &&
		    (call.caller == caller || !call.caller || !caller))
			hit_miss(exit->probe);
}

void user_hit_entry(const struct site *site, struct pt_regs *regs)
{
	unsigned int pauses = 0;
	struct probe *probe;

	for_each_probe(probe, site)
		note_entry(probe, regs, &pauses);
	if (unlikely(site->exits && !has_room_for_trampoline()))
		miss_exits(site, regs, &pauses);
}

void user_hit_return(const struct site *site, unsigned long function, struct pt_regs *regs)
{
	struct open_call call;
	struct hit hit = { .regs = regs, .address = function, .call = &call.call };
	const struct probe_exit *exit;
	unsigned int pauses = 0;
	struct probe *probe;

	for_each_probe(probe, site)
		if (!(probe->request.flags & KSTROBE_PROBE_PAIR) || find_entry(probe, regs, &call))
			run_probe(probe, &hit, &pauses);
	for_each_exit(exit, site)
		take_exit(exit, function, regs, &pauses);
}
#endif
