/* SPDX-License-Identifier: GPL-2.0 */
/* Gives every node, variable and map its type, and numbers the inputs. A script that passes cannot go wrong by type. */
#pragma once

#include "lib/script/script.h"

/* Knows the tracepoints of each action. An array of numbers is a pointer to them. */
struct script_fields {
	gboolean (*find_type)(void *data, const ScriptAction *action, const char *name, struct script_type *type,
			      GError **error);
	void *data;
};

/* Once for each script. */
gboolean script_check(Script *script, struct script_fields fields, GError **error);
