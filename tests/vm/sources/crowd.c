// SPDX-License-Identifier: GPL-2.0
/* Becomes 1,025 idle processes, and then the first closes its output. */
#include <unistd.h>

int main(void)
{
	for (int i = 0; i < 1024; i++)
		if (!fork())
			return pause();
	close(STDOUT_FILENO);
	return pause();
}
