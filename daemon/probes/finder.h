/* SPDX-License-Identifier: GPL-2.0 */
/*
 * From patterns to sites. In a pattern, * is any text and ? any character. Each search returns an array of Site, in
 * order of name, which is empty if nothing matches; or NULL, if it could not look. A finder is for one thread, and
 * keeps what it has read. The program's main() must begin with indexer_main(), since files are read in its sandbox.
 */
#pragma once

#include <sys/types.h>

#include "daemon/probes/site.h"

typedef struct site_finder SiteFinder;

SiteFinder *site_finder_create(void);
void site_finder_destroy(SiteFinder *finder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SiteFinder, site_finder_destroy)

/*
 * Whether functions that are found from now on come with their exits, which a return probe needs unless its maker knows
 * that no exception passes through them. With KSTROBE_RETURNS=trampoline, the user says so.
 */
void site_finder_seek_exits(SiteFinder *finder, gboolean seeks);

GPtrArray *site_finder_tracepoints(SiteFinder *finder, const char *category, const char *name, GError **error);

/* NAME, or MODULE:NAME. One without wildcards is not looked up here, and its probe may be refused. */
GPtrArray *site_finder_kernel_functions(SiteFinder *finder, const char *pattern, GError **error);

/*
 * @file is a path, which may have wildcards; a library, as "libc", "c" or "libssl.so.3"; or a program in PATH. With a
 * @pid, it is first looked for among that process's mappings, and then under its root. "*" is then all that it maps.
 * If there is no such file, the error is G_FILE_ERROR_NOENT. What glibc has moved from libpthread and the like to libc
 * is found there.
 *
 * A function matches by its symbol, or demangled, with or without its parameters. Of aliases, one is returned. An
 * indirect function stands for all that its resolver may choose.
 */
GPtrArray *site_finder_functions(SiteFinder *finder, pid_t pid, const char *file, const char *pattern, GError **error);

/* The same in the program that @command would run, and in the libraries that it is linked with. */
GPtrArray *site_finder_functions_of_command(SiteFinder *finder, const char *command, const char *pattern,
					    GError **error);

/* One USDT may have many sites, each with arguments of its own. */
GPtrArray *site_finder_usdts(SiteFinder *finder, pid_t pid, const char *file, const char *provider, const char *name,
			     GError **error);
