/* SPDX-License-Identifier: GPL-2.0 */
/* What a profile has on one program: its stacks in the program's own addresses, and the series that count. */
#pragma once

#include "daemon/fdo/counts.h"
#include "daemon/fdo/program.h"
#include "lib/profile.h"

/* The innermost frame of a stack. */
struct spot {
	guint64 address; /* or OUTSIDE; a caller's is the last byte of its call */
	guint32 caller;	 /* a stack */
	guint32 context;
};

typedef struct evidence {
	const Program *program;
	Counts *counts;
	gboolean has_branch_records;
	guint32 stack_count;
	struct spot *spots; /* by stack id */

	/* By stack id. Each series' weights are scaled to add up to its samples, so that any events can be merged. */
	double *samples;       /* or taken branches */
	double *fall_throughs; /* with branch records */

	/* For the user. */
	guint64 own_samples, all_samples;
	guint64 foreign_samples; /* in other builds with its name */
	const char *foreign_id;
	guint64 lone_samples; /* of its own, at an instruction that has no other */
	guint routines;	      /* with samples */
} Evidence;

/* Contexts are all 0 unless they are wanted. The arguments must outlast it. */
Evidence *evidence_create(const Profile *profile, const Program *program, Counts *counts, gboolean wants_contexts);
void evidence_destroy(Evidence *evidence);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Evidence, evidence_destroy)

/* Adds its branch records to its counts. */
void evidence_count_records(const Evidence *evidence);
