/* SPDX-License-Identifier: GPL-2.0 */
/* Runs the actions of a checked script, and keeps its maps. It has no clock and does no I/O. For one thread. */
#pragma once

#include "lib/script/output.h"

/* For one run of one action. A step is a turn of a short loop, or an entry of a map that a loop goes through. */
#define SCRIPT_MAX_STEPS 1000000
/* Likewise: the strings that it makes, with the line that it is printing. */
#define SCRIPT_MAX_TEXT_BYTES (32U << 20)

struct script_hit {
	const union script_value *inputs; /* by their nodes' indexes; a join's strings lie in a GStrv */
	guint64 time_ns;
	guint64 times;	     /* above 1 only for an action that does nothing but add */
	gboolean has_passed; /* the predicate is known to hold */
};

typedef struct script_interpreter {
	const Script *script;
	ScriptOutput output;
	struct script_room room;
	ScriptTable *tables;
	gint64 max_steps;
	gboolean has_exited;
	const ScriptNode *endless_loop;	 /* the first that ran out of steps, which is an exit too; or NULL */
	const ScriptNode *too_much_text; /* the same for text */
	guint64 unread;			 /* guarded reads that were of another address */

	/* Of the action that is running. */
	const struct script_hit *hit;
	union script_value variables[SCRIPT_MAX_VARIABLES];
	GPtrArray *temporaries;
	gsize temporary_bytes;
	gint64 steps_left;
	guint loops;
	gboolean is_over;
} ScriptInterpreter;

ScriptInterpreter *script_interpreter_create(const Script *script, const struct script_style *style,
					     struct script_host host, struct script_room room);
void script_interpreter_destroy(ScriptInterpreter *interpreter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScriptInterpreter, script_interpreter_destroy)

void script_interpreter_run(ScriptInterpreter *interpreter, const ScriptAction *action, const struct script_hit *hit);

/* All of them, in order of name, as a script's end does. */
void script_interpreter_print_maps(ScriptInterpreter *interpreter);
