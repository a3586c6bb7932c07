/* SPDX-License-Identifier: GPL-2.0 */
/* One run of a script on this machine. It handles no signal and owns no terminal. For one thread. */
#pragma once

#include "daemon/knowledge.h"
#include "daemon/script/plan.h"
#include "lib/profile.h"
#include "lib/script/output.h"

#define SCRIPT_DEFAULT_KEYS 100000
#define SCRIPT_MAP_BYTES    ((gsize)256 << 20)

struct script_run_options {
	struct plan_options plan;
	const struct script_style *style;
	gboolean is_quiet; /* the number of probes is not said */
	guint map_keys;	   /* 0 for the default, as is the next */
	guint32 ring_bytes;
	void (*write)(void *data, const char *text, gsize length);
	void *data;

	/* Each of these may be zero. */
	const char *batch_name; /* there are batches, whose events begin with this */
	const char *service;	/* their label */
	Knowledge *knowledge;	/* it must outlast the run */
	GArray *pids;		/* whose hits count, as for a capture; and so the next */
	GStrv cgroups;
	gsize map_bytes;
	guint32 budget_ppm;
	gboolean is_unattended; /* a probe is detached past the budget, and only batches tell of maps and losses */
};

typedef struct script_run ScriptRun;

/* Refuses whatever cannot work, attaches the probes, and runs BEGIN. @script must outlast the run, and serves one. */
ScriptRun *script_run_create(Script *script, const struct script_run_options *options, GError **error);
void script_run_destroy(ScriptRun *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScriptRun, script_run_destroy)

/* Waits up to a tenth of a second or until @wake_fd is readable, and runs what is due. */
void script_run_step(ScriptRun *run, int wake_fd);

gboolean script_run_has_exited(const ScriptRun *run);

/* Detaches, runs END, prints the maps, and gives notice of what was missed. It fails if a loop had to be ended. */
gboolean script_run_finish(ScriptRun *run, GError **error);

/* What was added to the maps since the last call, with no names for its frames. It needs a batch_name. */
Profile *script_run_take_batch(ScriptRun *run);

/* NULL if the script needs none. */
Capture *script_run_capture(const ScriptRun *run);
