// SPDX-License-Identifier: GPL-2.0
#include <linux/uaccess.h>

#include "branches.h"

static u32 type_of(const struct perf_branch_entry *entry)
{
	switch (entry->type) {
	case PERF_BR_UNKNOWN:
		return KSTROBE_BRANCH_UNKNOWN;
	case PERF_BR_COND:
	case PERF_BR_UNCOND:
	case PERF_BR_IND:
		return KSTROBE_BRANCH_JUMP;
	case PERF_BR_CALL:
	case PERF_BR_IND_CALL:
	case PERF_BR_COND_CALL:
		return KSTROBE_BRANCH_CALL;
	case PERF_BR_RET:
	case PERF_BR_COND_RET:
		return KSTROBE_BRANCH_RETURN;
	default:
		return KSTROBE_BRANCH_OTHER;
	}
}

/* A PMU that records only user mode still has the kernel's end of the ways in and out. */
static u64 user_address(u64 address)
{
	return address < TASK_SIZE_MAX ? address : 0;
}

void branches_copy(struct branches *to, const struct perf_sample_data *data)
{
	/* Without the flag, the pointer is whatever was on the driver's stack. */
	const struct perf_branch_stack *stack = data->sample_flags & PERF_SAMPLE_BRANCH_STACK ? data->br_stack : NULL;
	u32 count = 0;

	for (u64 i = 0; stack && i < stack->nr && count < KSTROBE_MAX_BRANCHES; i++) {
		const struct perf_branch_entry *entry = &stack->entries[i];

		if (entry->spec != PERF_BR_SPEC_WRONG_PATH)
			to->records[count++] = (struct kstrobe_branch){ user_address(entry->from),
									user_address(entry->to), type_of(entry) };
	}
	to->section = (struct kstrobe_section){ sizeof(to->section) + count * sizeof(*to->records),
						KSTROBE_SECTION_BRANCHES };
}
