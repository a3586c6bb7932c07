/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The path of each cgroup, by its id. The cgroup2 file system tells of those that exist, and the side band of each new
 * one, so that a cgroup keeps its name however briefly it lived. Where the side band is silent, a sample from an
 * unknown cgroup has the file system read again, on a thread of its own.
 */
#pragma once

#include <glib.h>

typedef struct cgroups Cgroups;

/* FALSE where perf's cgroup ids are not those of cgroup2, since its controller is mounted on a v1 hierarchy. */
gboolean cgroups_match_perf(void);

/* Reads the file system. */
Cgroups *cgroups_create(void);
void cgroups_destroy(Cgroups *cgroups);

/* For the drain thread. @path begins at the host's root, whatever our cgroup namespace. */
void cgroups_note(Cgroups *cgroups, guint64 id, const char *path);

/* For the drain thread: a sample will need this one. Never waits for the file system. */
void cgroups_want(Cgroups *cgroups, guint64 id);

/* The rest is for one other thread. No sample from before @start_ns will be looked up again. */
void cgroups_begin_window(Cgroups *cgroups, guint64 start_ns);

/* NULL if it is unknown, even after reading the file system again, which is done at most once in a window. */
char *cgroups_find(Cgroups *cgroups, guint64 id);
