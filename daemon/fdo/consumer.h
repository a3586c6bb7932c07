/* SPDX-License-Identifier: GPL-2.0 */
/* What `kstrobe fdo --format` names. LLVM's own tools make each from counts, since they know its formats best. */
#pragma once

#include <inttypes.h>
#include <stdio.h>

#include "daemon/fdo/counts.h"
#include "daemon/fdo/program.h"

/* In a consumer's arguments. */
#define CONSUMER_INPUT	"/dev/fd/3"
#define CONSUMER_OUTPUT "/dev/fd/4"

/* What llvm-profgen takes for an address in no code of the binary's. */
#define PROFGEN_OUTSIDE G_GUINT64_CONSTANT(1)

struct consumer {
	const char *name;
	const char *tool, *package; /* the second is Debian's */
	const char *arguments[8];   /* the binary's path comes after the last */
	const char *idle_warnings;  /* a pattern for those that come only of how we write its input; or NULL */
	gboolean wants_contexts;

	/* Fails if the program was built without what is needed, and gives notice of what would help. */
	gboolean (*check)(const Program *program, GError **error);
	void (*write_input)(const Program *program, const Counts *counts, FILE *out);
};

extern const struct consumer llvm_consumer, llvm_context_consumer, bolt_consumer;

const struct consumer *consumer_find(const char *name, GError **error);

/* The path of @chosen, or else of the tool's newest release that is installed. */
char *consumer_find_tool(const struct consumer *consumer, const char *chosen, GError **error);

/* Runs @tool, and passes on its warnings. */
GBytes *consumer_make(const struct consumer *consumer, const char *tool, const Program *program, const Counts *counts,
		      GError **error);
