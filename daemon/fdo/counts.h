/* SPDX-License-Identifier: GPL-2.0 */
/* How often a program's branches were taken and its runs of instructions fell through, measured or estimated. */
#pragma once

#include "lib/intern.h"

/* In place of an address in another binary, or in no function of this one. */
#define OUTSIDE 0

enum stretch_kind {
	STRETCH_RUN, /* from its first instruction to its last */
	STRETCH_BRANCH,
};

/* These two are keys, and have no padding. */

struct stretch {
	guint64 from, to;
	guint32 context; /* that of its first instruction */
	guint32 kind;
};

/* A chain of calls within the binary. The id 0 has none. */
struct context {
	guint64 return_address;
	guint64 outer; /* an id */
};

struct count {
	struct stretch stretch;
	guint64 times;
};

typedef struct counts {
	Intern *contexts, *stretches;
	GArray *times; /* of double, by the stretch's id - 1 */
} Counts;

Counts *counts_create(void);
void counts_destroy(Counts *counts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Counts, counts_destroy)

guint32 counts_add_context(Counts *counts, guint32 outer, guint64 return_address);
const struct context *counts_context(const Counts *counts, guint32 id);

void counts_add(Counts *counts, struct stretch stretch, double times);

/*
 * Of struct count, without those that round to nothing. They are sorted by context, and then by a run's last
 * instruction or a branch's own, with the runs first.
 */
GArray *counts_list(const Counts *counts);
