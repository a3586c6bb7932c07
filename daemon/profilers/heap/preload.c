// SPDX-License-Identifier: GPL-2.0
#include "daemon/profilers/heap/preload.h"

#include <string.h>

#include "daemon/profilers/heap/jemalloc_conf.h"
#include "lib/error.h"
#include "uapi/kstrobe_heap.h"

char *preload_find_library(GError **error)
{
	g_autofree char *program = g_file_read_link("/proc/self/exe", error);
	g_autofree char *path = program ? g_canonicalize_filename("../../lib/" KSTROBE_HEAP_LIBRARY, program) : NULL;

	if (path && !g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
		error_failed(error, "the heap profiler needs %s, which `make install` puts there", path);
		return NULL;
	}
	return g_steal_pointer(&path);
}

/* What the variable had comes later, and so is the next allocator, or the option that counts. */
static GStrv prepend(GStrv environment, const char *variable, const char *item, const char *separator)
{
	const char *old = g_environ_getenv(environment, variable);
	g_autofree char *value = g_strjoin(separator, item, old && *old ? old : NULL, NULL);

	return g_environ_setenv(environment, variable, value, TRUE);
}

GStrv preload_environment(guint64 period, GError **error)
{
	g_autofree char *prefix = jemalloc_conf_dump_prefix(g_getenv(JEMALLOC_CONF));
	g_autofree char *bytes = g_strdup_printf("%llu", MIN(period, KSTROBE_HEAP_MAX_PERIOD));
	g_autofree char *library = NULL;
	GStrv environment;

	if (prefix)
		return prepend(g_get_environ(), JEMALLOC_CONF, "prof_final:true", ",");

	library = preload_find_library(error);
	if (!library)
		return NULL;
	if (strpbrk(library, " :")) {
		error_failed(error, "%s cannot be preloaded, since its path has a space or a colon", library);
		return NULL;
	}
	environment = prepend(g_get_environ(), "LD_PRELOAD", library, ":");
	return period ? g_environ_setenv(environment, KSTROBE_HEAP_PERIOD_VARIABLE, bytes, TRUE) : environment;
}
