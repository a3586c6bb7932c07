// SPDX-License-Identifier: GPL-2.0
/*
 * A fault on a file's page that is not in memory can wait for the whole read, whatever its flags say, and with the mmap
 * lock. So a worker asks for that page, and the fault is made once it is there. There is one errand for the machine:
 * whoever sets is_busy owns it, until the worker clears that.
 */
#include <linux/delay.h>
#include <linux/fadvise.h>
#include <linux/file.h>
#include <linux/magic.h>
#include <linux/pagemap.h>
#include <linux/sched/signal.h>

#include "user_page.h"

#define PAUSE_US 500
/* Only the thread that began a read waits for longer, so a page that is slow to come costs that once. */
#define ATTEMPTS 20

static void run_errand(struct work_struct *work);
static DECLARE_WORK(errand_work, run_errand);

static struct {
	atomic_t is_busy;
	struct file *file;
	pgoff_t index;
} errand;

static void run_errand(struct work_struct *work)
{
	vfs_fadvise(errand.file, (loff_t)errand.index << PAGE_SHIFT, PAGE_SIZE, POSIX_FADV_WILLNEED);
	fput(errand.file);
	/* Pairs with the acquire in begin_read(). */
	atomic_set_release(&errand.is_busy, false);
}

static bool begin_read(struct file *file, pgoff_t index)
{
	if (atomic_xchg_acquire(&errand.is_busy, true))
		return false;
	errand.file = get_file(file);
	errand.index = index;
	queue_work(system_unbound_wq, &errand_work);
	return true;
}

/* It waits for no lock of the program's, no page and no userfaultfd. */
static vm_fault_t fault(struct vm_area_struct *area, unsigned long address)
{
	return handle_mm_fault(area, address, FAULT_FLAG_ALLOW_RETRY | FAULT_FLAG_RETRY_NOWAIT | FAULT_FLAG_KILLABLE,
			       NULL);
}

static vm_fault_t fault_if_cached(struct vm_area_struct *area, unsigned long address, bool *began_read)
{
	pgoff_t index = area->vm_pgoff + ((address - area->vm_start) >> PAGE_SHIFT);
	struct address_space *mapping = area->vm_file->f_mapping;
	/* Before the look-up, since a read that has begun has its folio. Pairs with the release in run_errand(). */
	bool was_asked = *began_read && !atomic_read_acquire(&errand.is_busy);
	struct folio *folio;
	vm_fault_t result;

	if (index >= DIV_ROUND_UP(i_size_read(mapping->host), PAGE_SIZE))
		return VM_FAULT_SIGBUS;
	folio = filemap_get_folio(mapping, index);
	if (IS_ERR_OR_NULL(folio)) {
		/* A file system with no read-ahead ignores the advice. */
		if (was_asked)
			return VM_FAULT_SIGBUS;
		*began_read = *began_read || begin_read(area->vm_file, index);
		return VM_FAULT_RETRY;
	}
	result = folio_test_uptodate(folio) ? fault(area, address) : VM_FAULT_RETRY;
	folio_put(folio);
	return result;
}

static vm_fault_t fault_by_kind(struct vm_area_struct *area, unsigned long address, bool *began_read)
{
	unsigned long magic;

	if (!area || (area->vm_flags & (VM_READ | VM_IO | VM_PFNMAP)) != VM_READ)
		return VM_FAULT_SIGSEGV;
	if (vma_is_anonymous(area))
		return fault(area, address);
	/* Huge pages, DAX and drivers have faults of their own, which may wait for anything. */
	if (!area->vm_file || !area->vm_ops->map_pages || vma_is_dax(area))
		return VM_FAULT_SIGSEGV;

	magic = area->vm_file->f_mapping->host->i_sb->s_magic;
	/* Any user can serve a FUSE file, and even the read-ahead behind a cached page can wait for that user. */
	if (magic == FUSE_SUPER_MAGIC)
		return VM_FAULT_SIGSEGV;
	return magic == TMPFS_MAGIC ? fault(area, address) : fault_if_cached(area, address, began_read);
}

static vm_fault_t try_fault(struct mm_struct *memory, unsigned long address, bool *began_read)
{
	vm_fault_t result;

	if (!mmap_read_trylock(memory))
		return VM_FAULT_RETRY;
	result = fault_by_kind(vma_lookup(memory, address), address, began_read);
	if (!(result & VM_FAULT_COMPLETED))
		mmap_read_unlock(memory);
	return result;
}

bool user_page_read_in(unsigned long address, unsigned int *pauses)
{
	bool began_read = false;

	for (unsigned int i = 0; (began_read || i < ATTEMPTS) && !fatal_signal_pending(current); i++) {
		vm_fault_t result = try_fault(current->mm, untagged_addr(address), &began_read);

		if (!(result & VM_FAULT_RETRY))
			return !(result & VM_FAULT_ERROR);
		if (*pauses == USER_PAGE_MAX_PAUSES)
			break;
		++*pauses;
		usleep_range(PAUSE_US, 2 * PAUSE_US);
	}
	return false;
}

void user_page_deinit(void)
{
	flush_work(&errand_work);
}
