// SPDX-License-Identifier: GPL-2.0
#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>

#include "user_page.h"

#define ATTEMPTS 20
#define PAUSE_US 500

/* Any user can serve a FUSE file, and even starting a read of one can wait for that user. */
static bool is_plain_memory(const struct vm_area_struct *area)
{
	if ((area->vm_flags & (VM_READ | VM_IO | VM_PFNMAP)) != VM_READ)
		return false;
	return !area->vm_file || area->vm_file->f_mapping->host->i_sb->s_magic != FUSE_SUPER_MAGIC;
}

/* It starts what must be done, and waits for no lock of the program's, no page and no userfaultfd. */
static vm_fault_t try_fault(struct mm_struct *memory, unsigned long address)
{
	const unsigned int flags = FAULT_FLAG_ALLOW_RETRY | FAULT_FLAG_RETRY_NOWAIT | FAULT_FLAG_KILLABLE;
	struct vm_area_struct *area;
	vm_fault_t result;

	if (!mmap_read_trylock(memory))
		return VM_FAULT_RETRY;
	area = vma_lookup(memory, address);
	result = area && is_plain_memory(area) ? handle_mm_fault(area, address, flags, NULL) : VM_FAULT_SIGSEGV;
	if (!(result & VM_FAULT_COMPLETED))
		mmap_read_unlock(memory);
	return result;
}

bool user_page_read_in(unsigned long address)
{
	for (unsigned int i = 0; i < ATTEMPTS && !fatal_signal_pending(current); i++) {
		vm_fault_t result = try_fault(current->mm, untagged_addr(address));

		if (!(result & VM_FAULT_RETRY))
			return !(result & VM_FAULT_ERROR);
		usleep_range(PAUSE_US, 2 * PAUSE_US);
	}
	return false;
}
