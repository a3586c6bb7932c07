// SPDX-License-Identifier: GPL-2.0
/* many_mappings COUNT SECONDS: maps its own first page that often, as code, and then spins in mapped_spin(). */
#include <fcntl.h>
#include <sys/mman.h>

#include "work.h"

static FRAME void mapped_spin(double until)
{
	while (cpu_seconds() < until)
		spin(ROUND);
}

int main(int argc, char **argv)
{
	int fd = open("/proc/self/exe", O_RDONLY);

	for (long count = (long)argument(argc, argv, 1); count > 0; count--)
		if (mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) == MAP_FAILED)
			return 1;
	mapped_spin(cpu_seconds() + argument(argc, argv, 2));
	return 0;
}
