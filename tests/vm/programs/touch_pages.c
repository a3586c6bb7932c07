// SPDX-License-Identifier: GPL-2.0
/* touch_pages COUNT: takes exactly COUNT page faults in touch(). */
#include <sys/mman.h>
#include <unistd.h>

#include "work.h"

static FRAME void touch(volatile char *memory, size_t bytes, size_t page_bytes)
{
	for (size_t at = 0; at < bytes; at += page_bytes)
		memory[at] = 1;
}

int main(int argc, char **argv)
{
	size_t bytes = (size_t)argument(argc, argv, 1) * getpagesize();
	char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		return 1;
	madvise(memory, bytes, MADV_NOHUGEPAGE);
	touch(memory, bytes, getpagesize());
	return 0;
}
