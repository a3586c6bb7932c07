/* SPDX-License-Identifier: GPL-2.0 */
/* A place that can be probed. finder.h finds them by name. Neither type changes once found, and both are counted. */
#pragma once

#include <glib.h>

typedef struct probed_file {
	char *path; /* as its process sees it */
	int fd;
	guint machine; /* a KSTROBE_MACHINE_ value */
	gboolean is_go;
} ProbedFile;

enum site_kind {
	SITE_TRACEPOINT,
	SITE_KERNEL,
	SITE_USER,
	SITE_USDT,
};

enum exit_kind {
	EXIT_ARRIVAL, /* the start of a function of the file's that it jumps to; these come first */
	EXIT_JUMP,    /* to one of those */
	EXIT_RETURN,
	EXIT_CALLEE,	/* a jump to a function of another file's that throws nothing */
	EXIT_DEPARTURE, /* any other jump out of sight */
};

struct site_exit {
	guint64 offset;
	enum exit_kind kind;
};

/* The names of a file's sites are untrusted. */
typedef struct site {
	enum site_kind kind;
	char *group;  /* a tracepoint's category, a USDT's provider, a kernel function's module; or empty */
	char *name;   /* a function's is demangled, with its parameters */
	char *symbol; /* as the file or the kernel has it */

	ProbedFile *file; /* or NULL */
	guint64 offset, semaphore;
	char *arguments;  /* of a USDT, as its note has them */
	gboolean is_part; /* such as f.cold, which is jumped to and has no return of its own */

	/* See site_finder_seek_exits(). With none of these, a return probe is the kernel's trampoline. */
	GArray *exits;
	char *refusal; /* why its exits are in doubt */
	char *caveat;  /* what stays inexact, to follow its name */
	gboolean departs_from_c;
} Site;

/* Takes @fd. */
ProbedFile *probed_file_create(const char *path, int fd);
ProbedFile *probed_file_ref(ProbedFile *file);
void probed_file_unref(ProbedFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProbedFile, probed_file_unref)

/* @file may be NULL. */
Site *site_create(enum site_kind kind, ProbedFile *file, const char *group, const char *name, const char *symbol);
Site *site_ref(Site *site);
void site_unref(Site *site);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Site, site_unref)

/* An empty array that owns its sites. */
GPtrArray *site_array_create(void);

/* By name. Returns @sites. */
GPtrArray *site_array_sort(GPtrArray *sites);

/* As bpftrace spells it: tracepoint:sched:sched_switch, kretprobe:vfs_read, uprobe:/bin/bash:readline. */
char *site_describe(const Site *site, gboolean at_return);
