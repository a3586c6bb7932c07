/* SPDX-License-Identifier: GPL-2.0 */
/* Shares a script's work out: what the module fetches, tests and sums, and where each action's inputs come from. */
#pragma once

#include "daemon/capture/capture.h"
#include "daemon/script/places.h"

#define SCRIPT_STRING_BYTES 64

enum origin {
	ORIGIN_HIT, /* by the node's kind */
	ORIGIN_NUMBER,
	ORIGIN_TEXT,
	ORIGIN_LIST,
};

struct binding {
	const ScriptNode *node;
	enum origin origin;
	guint input, fetch;
	const char *list[KSTROBE_MAX_STRINGS + 1];
};

/* One action at one place. */
typedef struct hook {
	const ScriptAction *action;
	const struct script_point *point;
	Probe *probe; /* or NULL */
	GArray *bindings;
	union script_value *inputs; /* with those that never change filled in */
	gboolean is_tested;	    /* the module's tests say all that the predicate does */
	gboolean only_adds, has_user_stack, has_user_process;

	/* The run's. */
	guint64 due_ns;	  /* of an interval */
	guint64 leftover; /* weight of a sampled event's that has yet to make a whole hit */
} Hook;

struct plan_options {
	pid_t pid;   /* if set, the one process whose files are probed */
	pid_t child; /* cpid */
	guint string_bytes;
};

typedef struct plan {
	GPtrArray *hooks;		    /* in the script's order */
	GPtrArray *probes;		    /* each has its hook for data */
	GArray *events;			    /* empty if the script needs no capture */
	Hook *sampled[KSTROBE_MAX_SOURCES]; /* by the index of their events */
	gboolean has_user_stacks, has_user_processes;
} Plan;

/* It checks @script, which must outlast it. */
Plan *plan_create(Script *script, const struct plan_options *options, GError **error);
void plan_destroy(Plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, plan_destroy)
