// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/indexer/demangle.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

#define MAX_SYMBOL_BYTES (8 << 10)
#define MAX_NAME_BYTES	 (16 << 10)

struct output {
	GString *name;
	jmp_buf full;
};

/* Back-references let a short symbol stand for gigabytes. These demanglers allocate nothing that a jump would lose. */
static void append(const char *text, size_t length, void *data)
{
	struct output *output = data;

	g_string_append_len(output->name, text, (gssize)length);
	if (output->name->len > MAX_NAME_BYTES)
		longjmp(output->full, 1);
}

static gboolean demangle_into(struct output *output, const char *symbol)
{
	if (setjmp(output->full))
		return TRUE;

	/* Rust's older symbols are valid C++ ones too. */
	if (rust_demangle_callback(symbol, 0, append, output))
		return TRUE;
	g_string_truncate(output->name, 0);
	return cplus_demangle_v3_callback(symbol, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP | DMGL_NO_RECURSE_LIMIT,
					  append, output);
}

char *demangle(const char *symbol)
{
	struct output output;
	gboolean done;

	if ((!g_str_has_prefix(symbol, "_Z") && !g_str_has_prefix(symbol, "_R")) || strlen(symbol) > MAX_SYMBOL_BYTES)
		return NULL;
	output.name = g_string_new(NULL);
	done = demangle_into(&output, symbol);
	return g_string_free(output.name, !done);
}

char *demangle_part(const char *symbol)
{
	static const char *const marks[] = { ".cold",	   ".part.", ".isra.",	   ".constprop.",
					     ".lto_priv.", ".llvm.", ".localalias" };

	/* Rust's older symbols spell "::" as two dots. */
	for (const char *dot = symbol; *dot && (dot = strchr(dot + 1, '.'));)
		for (gsize i = 0; i < G_N_ELEMENTS(marks) && dot[-1] != '.'; i++)
			if (g_str_has_prefix(dot, marks[i]) && strchr(".0123456789", dot[strlen(marks[i])]))
				return g_strndup(symbol, dot - symbol);
	return NULL;
}
