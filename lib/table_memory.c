// SPDX-License-Identifier: GPL-2.0
#include "lib/table_memory.h"

#include <string.h>
#include <sys/mman.h>

#define HUGE_PAGE_BYTES (2 << 20)

void *table_memory_allocate(gsize bytes)
{
	void *slots = g_aligned_alloc(1, bytes, bytes < HUGE_PAGE_BYTES ? G_MEM_ALIGN : HUGE_PAGE_BYTES);

	if (bytes >= HUGE_PAGE_BYTES)
		madvise(slots, bytes, MADV_HUGEPAGE);
	return memset(slots, 0, bytes);
}
