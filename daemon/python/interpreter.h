/* SPDX-License-Identifier: GPL-2.0 */
/* CPython in a mapped file, be it the executable or libpython. It is known by its exports, so it may be stripped. */
#pragma once

#include "daemon/capture/programs.h"

typedef struct python_interpreter {
	guint32 version; /* Py_Version; 0 before 3.11 */
	gboolean is_readable;
	struct kstrobe_python python; /* for this mapping, with no id */
	guint64 code_start;	      /* of an executable; 0 for a library */
} PythonInterpreter;

/* The file's @offset is mapped at @address. Returns NULL if it is no CPython, and else something for g_free(). */
PythonInterpreter *python_interpreter_read(int fd, guint64 offset, guint64 address);

/* Has the module read the frames of this origin and, for an executable, of all later runs. @programs may be NULL. */
void python_interpreter_enlist(const PythonInterpreter *interpreter, Programs *programs, guint32 program_id,
			       guint32 origin_id);

/* Why the interpreter at @path will show native frames alone, or NULL if it will not. */
char *python_interpreter_explain(const PythonInterpreter *interpreter, const Programs *programs, const char *path);
