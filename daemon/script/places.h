/* SPDX-License-Identifier: GPL-2.0 */
/* The places on this machine that a script's probes name, and the fields of those that are tracepoints. */
#pragma once

#include "daemon/probes/finder.h"
#include "daemon/probes/tracefs.h"
#include "lib/script/check.h"

struct place {
	const ScriptAction *action;
	const struct script_point *point;
	Site *site;		  /* NULL unless it is one of the module's probes */
	TracepointFormat *format; /* of a tracepoint whose action has args */
};

/*
 * An array of struct place, in the script's order. Files are looked for as @pid sees them, unless it is 0. A name that
 * matches nothing gets a notice, and is refused if it leaves its action with no place.
 */
GArray *places_find(const Script *script, pid_t pid, GError **error);

struct script_fields places_fields(GArray *places);

/* The names of what matches @pattern, and with @shows_fields an indented line for each field of a tracepoint. */
GPtrArray *places_list(const char *pattern, pid_t pid, gboolean shows_fields, GError **error);
