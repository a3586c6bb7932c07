// SPDX-License-Identifier: GPL-2.0
#include "lib/late_library.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "lib/error.h"

void *late_library_find(const char *soname, const char *name)
{
	void *library = dlopen(soname, RTLD_LAZY | RTLD_NODELETE);
	void *function = library ? dlsym(library, name) : NULL;

	if (!function) {
		notice("this needs %s, so install its package: %s", soname, dlerror());
		exit(EXIT_FAILURE);
	}
	dlclose(library);
	return function;
}
