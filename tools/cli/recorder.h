/* SPDX-License-Identifier: GPL-2.0 */
/* Runs a pipeline until its command, its processes or its time have ended, or a signal comes. */
#pragma once

#include "daemon/sampling_flags.h"

/* A sink that prints results as they come. */
struct live_output {
	struct sink sink;
	void (*finish)(struct live_output *output); /* after the last batch */
	gint has_failed;			    /* atomic; it ends the run */
};

struct recorder_plan {
	char **command;		  /* may be empty */
	guint64 duration_ns;	  /* or 0 */
	const char *path;	  /* of the batch file, or NULL */
	struct live_output *live; /* or NULL */
	gboolean needs_stdout;	  /* the command's output then goes to stderr */
};

/* Returns the exit status, as a subcommand does. Call it before there are threads. */
int recorder_run(SamplingFlags *flags, const struct recorder_plan *plan, GError **error);
