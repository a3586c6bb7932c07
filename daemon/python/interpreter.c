// SPDX-License-Identifier: GPL-2.0
#include "daemon/python/interpreter.h"

#include "daemon/python/layout.h"
#include "daemon/symbolize/elf_exports.h"

static gboolean find_runtime(PythonInterpreter *interpreter, const struct elf_exports *exports, guint64 bias)
{
	const struct elf_layout *layout = exports->layout;
	guint64 address = elf_exports_find(exports, "_PyRuntime"), runtime[PYTHON_RUNTIME_BYTES / sizeof(guint64)];

	if (layout->word_bytes != sizeof(guint64) || !address ||
	    !elf_layout_read_memory(layout, address, runtime, sizeof(runtime)))
		return FALSE;
	interpreter->python.size = sizeof(interpreter->python);
	interpreter->python.runtime = address + bias;
	if (elf_layout_find_segment(layout, PT_INTERP, 0))
		interpreter->code_start = elf_layout_find_segment(layout, PT_LOAD, PF_X)->p_vaddr + bias;
	return python_layout_find(interpreter->version, runtime, &interpreter->python);
}

PythonInterpreter *python_interpreter_read(int fd, guint64 offset, guint64 address)
{
	PythonInterpreter *interpreter;
	struct elf_exports exports;
	struct elf_layout layout;
	guint64 version, bias;

	if (!elf_layout_read(fd, &layout) || !elf_exports_init(&exports, &layout) ||
	    !elf_exports_find(&exports, "PyEval_EvalCode"))
		return NULL;

	interpreter = g_new0(PythonInterpreter, 1);
	version = elf_exports_find(&exports, "Py_Version");
	interpreter->is_readable =
		version && elf_layout_read_memory(&layout, version, &interpreter->version, sizeof(guint32)) &&
		elf_layout_find_bias(&layout, offset, address, &bias) && find_runtime(interpreter, &exports, bias);
	return interpreter;
}

void python_interpreter_enlist(const PythonInterpreter *interpreter, Programs *programs, guint32 program_id,
			       guint32 origin_id)
{
	struct kstrobe_python python = interpreter->python;

	if (!programs || !interpreter->is_readable)
		return;
	python.id = origin_id;
	programs_add_python(programs, &python);

	if (!interpreter->code_start)
		return;
	python.id = program_id;
	python.flags |= KSTROBE_PYTHON_BY_PROGRAM;
	python.runtime -= interpreter->code_start;
	programs_add_python(programs, &python);
}

char *python_interpreter_explain(const PythonInterpreter *interpreter, const Programs *programs, const char *path)
{
	g_autofree char *release = NULL;

	if (interpreter->is_readable)
		return programs ? NULL
				: g_strdup("Python shows native frames alone, since only the module can read its own");

	release = interpreter->version
			  ? g_strdup_printf("%u.%u", interpreter->version >> 24, interpreter->version >> 16 & 0xff)
			  : g_strdup("3.10 or older");
	return g_strdup_printf("%s is CPython %s, and shows native frames alone; kstrobe reads the frames of 64-bit "
			       "releases from " PYTHON_KNOWN_RELEASES,
			       path, release);
}
