/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What stands behind one mmap. Neither a path nor an inode identifies code, since both are used again; so each mmap has
 * its own, and the file finder looks for its content once a sample needs it.
 */
#pragma once

#include <glib.h>
#include <sys/types.h>

#include "daemon/symbolize/identity.h"

#define PATH_ANONYMOUS "[anon]"

/* An executable mapping, as perf or /proc tells of it. */
struct mapping_report {
	guint64 start, end, offset;
	dev_t device;
	guint64 inode;
	const char *path;
	guint64 time_ns;
};

enum file_state {
	FILE_NEW,
	FILE_SOUGHT,
	FILE_FOUND,
	FILE_MISSING, /* or never a file */
};

typedef struct mapped_file {
	guint64 start, end; /* as it was mapped; parts may since have been covered */
	dev_t device;
	guint64 inode; /* 0 if it is not a file */
	guint64 mapped_ns;

	/* The drain thread's: the last window that holds it. */
	guint64 window;

	/* The file finder's, under its lock. */
	enum file_state state;
	gint64 sought_us;
	struct identity identity;

	char path[];
} MappedFile;

/* References may be dropped on any thread. */
MappedFile *mapped_file_create(const struct mapping_report *report);
MappedFile *mapped_file_ref(MappedFile *file);
void mapped_file_unref(MappedFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MappedFile, mapped_file_unref)
