/* SPDX-License-Identifier: GPL-2.0 */
/*
 * When one profile of the config runs. Time is cut into blocks of `every`, and each has one run at a random place. So
 * every moment is about as likely as any other, and the hosts of a fleet do not all run at once. For the main thread.
 */
#pragma once

#include "daemon/policy/runs.h"
#include "daemon/policy/tuner.h"

typedef struct schedule {
	char *name;
	const struct recipe *recipe;   /* of the config that runs */
	char *terms;		       /* all that its runs depend on */
	guint64 every_ns, duration_ns; /* both 0 if it runs without a pause */
	guint64 period;		       /* the tuner's, or 0 */
	guint64 block_ns, due_ns;
	struct arrears arrears; /* up to block_ns */
	Run *run;		/* until that has stopped */
	char *problem;		/* of the last attempt, or NULL */
	guint64 runs, skipped;
	struct pipeline_totals past;
} Schedule;

Schedule *schedule_create(const char *name);
void schedule_destroy(Schedule *schedule);

/* Submits a run if one is due, and ends one whose terms have changed. Returns when it must be called again. */
guint64 schedule_advance(Schedule *schedule, const struct tuning *tuning, Runs *runs, Census *census, guint64 now_ns);

/* Its run has stopped, or was dropped before it began. */
void schedule_note_end(Schedule *schedule, guint64 now_ns);
