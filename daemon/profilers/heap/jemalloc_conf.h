/* SPDX-License-Identifier: GPL-2.0 */
/* jemalloc's options, as a process's environment has them. */
#pragma once

#include <sys/types.h>

#define JEMALLOC_CONF "MALLOC_CONF"

/* What the paths of its dumps begin with, or NULL if @options, which may be NULL, leave profiling off. */
char *jemalloc_conf_dump_prefix(const char *options);

/* The same for a process. */
char *jemalloc_conf_dump_prefix_of(pid_t pid);
