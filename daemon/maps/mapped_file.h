/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What stands behind one mmap. Neither a path nor an inode identifies code, since both are used again; so each mmap has
 * its own, and the file finder looks for its content once a sample needs it.
 */
#pragma once

#include <glib.h>
#include <sys/types.h>

#include "daemon/python/interpreter.h"
#include "daemon/symbolize/identity.h"
#include "daemon/unwind/eh_frame.h"
#include "lib/read/maps_line.h"

#define PATH_ANONYMOUS "[anon]"
#define PATH_VDSO      "[vdso]"
#define PATH_DELETED   " (deleted)" /* the kernel appends it */

enum file_state {
	FILE_NEW,
	FILE_SOUGHT,
	FILE_FOUND,
	FILE_MISSING,
	FILE_NONE, /* anonymous memory */
};

typedef struct mapped_file {
	guint64 start, end; /* as it was mapped; parts may since have been covered */
	guint64 offset;	    /* in the file, of start */
	dev_t device;
	guint64 inode; /* 0 if it is not a file */
	guint64 mapped_ns;

	/* The drain thread's. */
	guint64 window;	     /* the last one that holds it */
	guint64 enlisted_ns; /* when the module was last reminded of its interpreter */

	/* The file finder's, under its lock. */
	enum file_state state;
	gint64 sought_us;
	struct identity identity;

	/* Written once by the file finder, and read atomically. */
	EhFrame *rules;
	PythonInterpreter *python;
	GBytes *code; /* of the 32-bit vDSO alone, whose functions have no rules */
	gint settled; /* it has been looked for */

	/* Written once by the label finder, and read atomically. */
	struct label_places *labels; /* NULL if it has none */
	gint labels_known;

	char path[];
} MappedFile;

/* References may be dropped on any thread. */
MappedFile *mapped_file_create(const struct mapping_report *report);
MappedFile *mapped_file_ref(MappedFile *file);
void mapped_file_unref(MappedFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MappedFile, mapped_file_unref)

/* By its name: libc or the loader. */
gboolean mapped_file_is_c_library(const MappedFile *file);

static inline gboolean mapped_file_is_settled(const MappedFile *file)
{
	return g_atomic_int_get(&file->settled);
}

static inline const EhFrame *mapped_file_rules(const MappedFile *file)
{
	return g_atomic_pointer_get(&file->rules);
}

static inline GBytes *mapped_file_code(const MappedFile *file)
{
	return g_atomic_pointer_get(&file->code);
}

static inline const PythonInterpreter *mapped_file_python(const MappedFile *file)
{
	return g_atomic_pointer_get(&file->python);
}
