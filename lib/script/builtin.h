/* SPDX-License-Identifier: GPL-2.0 */
/* The language's own values and functions: their names, and what they take and give. */
#pragma once

#include "lib/script/script.h"

struct script_builtin {
	const char *name;
	enum script_node_kind kind;
	enum script_kind result;
	/*
	 * A letter for each argument: n a number, N a constant one, s a string, S a constant one, v any value, m a
	 * whole map, e an element of one, and * any further values. Those after a | are optional.
	 */
	const char *takes;
	const char *usage; /* of the arguments; NULL for a value */
};

/* Both give NULL where there is none. */
const struct script_builtin *script_builtin_find(const char *name);
const struct script_builtin *script_builtin_of(enum script_node_kind kind);

gboolean script_builtin_takes(const struct script_builtin *builtin, guint count);
char script_builtin_letter(const struct script_builtin *builtin, guint index);

/* Why there is none called @name, as the rest of a sentence that begins with the name. */
const char *script_builtin_explain(const char *name);
