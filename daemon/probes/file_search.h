/* SPDX-License-Identifier: GPL-2.0 */
/* From the name of a program or library to open ELF files of a machine that we can probe. It may wait on any disk. */
#pragma once

#include <sys/types.h>

#include "daemon/probes/site.h"

/* See site_finder_functions() for @name. Returns an array of ProbedFile, which may be empty. */
GPtrArray *file_search(pid_t pid, const char *name);

/* What the kernel would run for @command, which for a script is its interpreter. NULL if there is none. */
ProbedFile *file_search_command(const char *command);

/* The library that the loader would take for @user, which needs @name and has this run path. Or NULL. */
ProbedFile *file_search_needed(const ProbedFile *user, const char *name, const char *run_path);

/* The file of this name in @neighbour's folder, as @pid sees it. Or NULL. */
ProbedFile *file_search_beside(pid_t pid, const ProbedFile *neighbour, const char *name);

/* A handle on the root folder of @pid, or -1. */
int file_search_open_root(pid_t pid);
