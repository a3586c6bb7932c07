// SPDX-License-Identifier: GPL-2.0
/* load_in_turns ROUNDS SECONDS LIBRARY...: loads each build of hot.c, runs it and unloads it. Prints its address. */
#include <dlfcn.h>

#include "work.h"

int main(int argc, char **argv)
{
	for (int round = 0; round < argument(argc, argv, 1); round++) {
		for (int i = 3; i < argc; i++) {
			void *library = dlopen(argv[i], RTLD_NOW);
			void (*mid)(double) = library ? dlsym(library, "mid") : NULL;

			if (!mid)
				return 1;
			mid(argument(argc, argv, 2));
			printf("%p\n", mid);
			dlclose(library);
		}
	}
	return 0;
}
