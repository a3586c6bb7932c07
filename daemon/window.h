/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The samples of one stretch of time, summed. The drain thread fills it, and then hands it over whole.
 *
 * A sample's own bytes, with the version of its address space, are the key. So a stack that was seen before costs one
 * hash and one comparison, and only a new one is taken apart.
 */
#pragma once

#include "daemon/capture/runtime_frame.h"
#include "daemon/labels/cgroups.h"
#include "daemon/maps/file_finder.h"
#include "daemon/symbolize/module_history.h"
#include "lib/intern.h"

/* A key is a copy of a sample, with these in place of the two fields that differ between equal samples. */
#define key_space_version record.time_ns
#define key_cpu		  weight
/* And this, which says what its addresses in kernel modules mean. */
#define key_module_era reserved

struct user_frame {
	MappedFile *file; /* NULL for an address in no mapping, which is not kept, and for a runtime's frame */
	union {
		guint64 offset;
		const RuntimeFrame *runtime; /* without a file; may be NULL */
	};
};

struct window_entry {
	guint64 weight;
	guint64 samples;
	const Image *image;  /* NULL if the process is unknown */
	guint32 first_frame; /* in the window's frames; innermost first */
	guint16 frame_count;
	guint8 flags; /* KSTROBE_SAMPLE_TRUNCATED and _INCOMPLETE */
	guint8 has_moments;
};

/* One sample of a stack with compiled code in it. What its addresses mean depends on the time. */
struct moment {
	guint64 time_ns;
	guint64 weight;
	guint32 entry;
};

typedef struct window {
	guint64 serial;
	guint64 start_ns, end_ns;
	gint64 start_unix_ns;

	/* For the drain thread alone. */
	Processes *processes;
	Cgroups *cgroups;

	Intern *keys;
	GArray *entries; /* by key id - 1 */
	GArray *frames;
	GArray *moments;
	GPtrArray *files;	    /* a reference to each one that frames has */
	GPtrArray *images;	    /* a reference to each one that entries has */
	GHashTable *runtime_frames; /* a reference to each one that keys has */
	gsize bytes;		    /* roughly */
	GByteArray *scratch;
	ModuleHistory *modules;

	/* Filled in as it closes: what changed during it. */
	struct kstrobe_stats stats[KSTROBE_MAX_SOURCES];
	struct kstrobe_tally backlog[KSTROBE_MAX_SOURCES]; /* of earlier windows that had to be dropped */
	gboolean missed_changes;
} Window;

Window *window_create(guint64 start_ns, Processes *processes, Cgroups *cgroups, ModuleHistory *modules);
void window_destroy(Window *window);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Window, window_destroy)

/* Samples from different values of @cpu are kept apart. @process is NULL if there are no user frames. */
void window_add(Window *window, const struct kstrobe_sample *sample, guint cpu, const struct process *process,
		FileFinder *finder);

/* The key of the entry with this index. */
const struct kstrobe_sample *window_key(const Window *window, guint entry);
