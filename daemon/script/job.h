/* SPDX-License-Identifier: GPL-2.0 */
/* A script that runs unattended, and gives nothing but batches. Its user sees none of the language. For one thread. */
#pragma once

#include "daemon/pipeline.h"

/* Of the maps, and as much again of their copies. */
#define SCRIPT_JOB_MAP_BYTES  (16U << 20)
#define SCRIPT_JOB_RING_BYTES (2U << 20)

struct script_text {
	char *name;
	char *path;	/* for messages */
	char *text;	/* NULL if it is a collector's, and the host takes none */
	guint counters; /* that it needs of the PMU */
	char *notice;	/* of the maps that its batches will lack, or NULL */
};

/* Finds the mistakes that are such on every host, and sets the counters and the notice. */
gboolean script_text_check(struct script_text *text, GError **error);

typedef struct script_job ScriptJob;

/* Of @options, it heeds the processes, cgroups, ring, budget and knowledge. @service is a label, or NULL. */
ScriptJob *script_job_create(const struct script_text *script, const struct pipeline_options *options,
			     const char *service, GError **error);
void script_job_destroy(ScriptJob *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScriptJob, script_job_destroy)

/* Takes up to a tenth of a second. Returns FALSE once the script has exited. */
gboolean script_job_step(ScriptJob *job);

/* Detaches, and runs END. One more batch is then to be taken. */
gboolean script_job_finish(ScriptJob *job, GError **error);

/* With no names for its frames. */
Profile *script_job_take_batch(ScriptJob *job);

struct pipeline_totals script_job_totals(ScriptJob *job);
