/* SPDX-License-Identifier: GPL-2.0 */
/* The heap profiles that jemalloc writes, in its format heap_v2. */
#pragma once

#include "lib/read/input.h"
#include "lib/read/maps_line.h"

#define JEMALLOC_MAGIC	   "heap_v2/"
#define JEMALLOC_MAX_BYTES (256U << 20)
/* Where jemalloc 5.3 cuts a stack. */
#define JEMALLOC_MOST_FRAMES 128

/* With the sampling undone. */
struct heap_tally {
	guint64 bytes, objects, samples;
};

struct jemalloc_stack {
	guint first, count; /* in the dump's addresses: return addresses, innermost first, without libjemalloc's own */
	guint own;	    /* how many of those come before the first */
	struct heap_tally in_use;
	struct heap_tally allocated; /* since the process began; zeros without prof_accum */
};

typedef struct jemalloc_dump {
	char *text;
	guint64 period;
	GArray *stacks;	   /* of struct jemalloc_stack */
	GArray *addresses; /* of guint64 */
	GArray *mappings;  /* of struct mapping_report: the executable ones, lowest first */
} JemallocDump;

JemallocDump *jemalloc_dump_read(Input *input, GError **error);
void jemalloc_dump_destroy(JemallocDump *dump);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JemallocDump, jemalloc_dump_destroy)

/* Whether a file with these first bytes is meant to be one. */
gboolean jemalloc_dump_begins(const guint8 *head, gsize size);

/* NULL if @address is in no mapping. */
const struct mapping_report *jemalloc_dump_find(const JemallocDump *dump, guint64 address);

/* jemalloc names a dump PREFIX.PID.SEQUENCE.KIND.heap. Returns its PREFIX.PID, or NULL for any other name. */
char *jemalloc_dump_parse_name(const char *name, guint64 *pid, guint64 *sequence);
