/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The samples of one stretch of time, summed. The drain thread fills it, and then hands it over whole.
 *
 * A sample's own bytes, with the version of its address space, are the key. So a stack that was seen before costs at
 * most one hash and one comparison, and only a new one is taken apart.
 */
#pragma once

#include "daemon/capture/runtime_frame.h"
#include "daemon/labels/cgroups.h"
#include "daemon/maps/file_finder.h"
#include "daemon/observation.h"
#include "daemon/symbolize/jit/jit_reader.h"
#include "daemon/symbolize/module_history.h"
#include "lib/intern.h"

#define WINDOW_RECENT_BITS 8

/* A key is a copy of a sample, with this in place of its time and weight, which differ between equal samples. */
struct key_context {
	guint64 space_version;
	guint32 cpu;
	guint32 module_era; /* says what its addresses in kernel modules mean */
};

/* What does not change from window to window. */
struct window_setting {
	const char *source;
	const GArray *events;
	gboolean label_cpus;
	gboolean keeps_times;
	gboolean has_requests;
	Processes *processes; /* for the drain thread alone */
	FileFinder *finder;
	KernelSymbols *kernel;
	ModuleHistory *modules;
	Cgroups *cgroups;
	JitReader *jit_reader;
};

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
	guint8 has_jit_frames : 1;
	guint8 has_moments : 1; /* it has such frames, or its waker has */
};

/* One sample. It is kept for a timeline, and for a stack with compiled code, whose meaning depends on the time. */
struct moment {
	guint64 time_ns; /* when it began */
	guint64 duration_ns;
	guint64 weight;
	guint32 entry;
	guint32 samples; /* 1, or 0 for the lesser part of a wait; or a reading's */
};

typedef struct window {
	const struct window_setting *setting;
	guint64 serial;
	guint64 start_ns, end_ns;
	gint64 start_unix_ns;

	Intern *keys;
	GArray *entries; /* by key id - 1 */
	GArray *frames;
	GArray *moments;
	GPtrArray *files;	    /* a reference to each one that frames has */
	GPtrArray *images;	    /* a reference to each one that entries has */
	GHashTable *runtime_frames; /* a reference to each one that keys has */
	gsize bytes;		    /* roughly */
	GByteArray *scratch;

	/* By where a sample stopped. At high rates most repeat a recent one, and then need no copy and no hash. */
	struct recent_key {
		const struct kstrobe_sample *key; /* or NULL */
		guint32 entry;
	} recent[1 << WINDOW_RECENT_BITS];

	/* Filled in as it closes: what changed during it. */
	struct kstrobe_stats stats[KSTROBE_MAX_SOURCES];
	struct kstrobe_tally backlog[SOURCE_LIMIT]; /* of earlier windows that had to be dropped */
	guint64 missed_hits[KSTROBE_MAX_SOURCES];
	GPtrArray *notices;
	guint64 lost_spans;
	gboolean missed_changes;
	gboolean is_last;
} Window;

Window *window_create(guint64 start_ns, const struct window_setting *setting);
void window_destroy(Window *window);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Window, window_destroy)

/* Adds a sample whose own bytes say all. */
void window_add(Window *window, const Observation *observation);

/*
 * Its three steps, for a sample that needs another key. The first copies @bytes of it, with @room in all. The second
 * takes a key whose size is set, and returns the index of its entry.
 */
struct kstrobe_sample *window_begin_key(Window *window, const struct kstrobe_sample *sample, gsize bytes, gsize room);
guint32 window_find_entry(Window *window, struct kstrobe_sample *key, const Observation *observation);
void window_add_moment(Window *window, struct moment moment);

/* The key of the entry with this index. */
const struct kstrobe_sample *window_key(const Window *window, guint entry);
struct key_context window_key_context(const struct kstrobe_sample *key);
