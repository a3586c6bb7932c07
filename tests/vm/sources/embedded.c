// SPDX-License-Identifier: GPL-2.0
/* embedded LIBPYTHON ARGUMENT...: runs Python from its shared library, in a child that is forked after loading it. */
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	void *library = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
	int (*run)(int, char **) = library ? dlsym(library, "Py_BytesMain") : NULL;
	int status = 1;

	if (run && !fork())
		return run(argc - 1, argv + 1);
	wait(&status);
	return !!status;
}
