// SPDX-License-Identifier: GPL-2.0
/* Runs ./plugin.so, whose thread-local variables are then allocated as each thread first uses them. */
#include <dlfcn.h>
#include <stddef.h>

int main(int argc, char **argv)
{
	void *plugin = dlopen("./plugin.so", RTLD_NOW);
	int (*run)(int, char **) = plugin ? dlsym(plugin, "plugin_main") : NULL;

	return run ? run(argc, argv) : 1;
}
