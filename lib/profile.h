/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The one profile model: a batch in memory, or the sum of many. It mirrors proto/kstrobe/v1/batch.proto, which says
 * what the fields mean. Tables are interned, so equal things have equal ids, and id 0 means "none". Looking up id 0
 * gives an entry of zeros. Pointers to table entries stay valid for the profile's life. A profile has no lock.
 */
#pragma once

#include <glib.h>

#include "lib/intern.h"

#define PROFILE_ID_BYTES 16

/* Readers refuse input that goes past these. */
#define PROFILE_MAX_SERIES  256
#define PROFILE_MAX_LOSSES  256	 /* causes in a series */
#define PROFILE_MAX_LABELS  256	 /* in a set */
#define PROFILE_MAX_INLINED 1024 /* functions at a location */

/* Further notices are dropped, and a last one says so. */
#define PROFILE_MAX_NOTICES 1000

#define FRAME_TRUNCATED	 "[truncated]"
#define FRAME_INCOMPLETE "[incomplete]"
#define FRAME_WOKEN_BY	 "[woken by]" /* between a sleeper's stack and its waker's */

#define LABEL_HOST   "host"
#define LABEL_THREAD "thread" /* its name */
#define LABEL_PID    "pid"
#define LABEL_TID    "tid"

#define LABEL_EXECUTABLE "executable"
#define LABEL_CGROUP	 "cgroup"
#define LABEL_SLICE	 "slice"
#define LABEL_UNIT	 "unit"
#define LABEL_CONTAINER	 "container"
#define LABEL_POD	 "pod"
#define LABEL_SERVICE	 "service" /* the container, else the unit, else the executable's name */
#define SERVICE_UNKNOWN	 "[unknown]"

#define LABEL_CPU	   "cpu"
#define LABEL_STATE	   "state"
#define STATE_RUNNING	   "running"
#define STATE_RUNNABLE	   "runnable"
#define STATE_BLOCKED	   "blocked"
#define LABEL_WAKER_THREAD "waker_thread"
#define LABEL_WAKER_PID	   "waker_pid"
#define LABEL_WAKER_TID	   "waker_tid"
#define LABEL_ENDPOINT	   "endpoint"
#define LABEL_SPAN	   "span" /* the name of one inside a request */
#define LABEL_REQUEST_ID   "request.id"
#define LABEL_LATENCY	   "request.latency" /* nanoseconds */
#define LABEL_CALL	   "call"	     /* the probed function */
#define LABEL_CALL_LATENCY "call.latency"
#define LABEL_GPU_GRID	   "gpu.grid"
#define LABEL_GPU_BLOCK	   "gpu.block"

/* Of kstrobed's batches: the profile or trigger, and one of the three ways to start. */
#define LABEL_RUN	    "run"
#define LABEL_STARTED_BY    "started_by"
#define STARTED_BY_SCHEDULE "schedule"
#define STARTED_BY_REQUEST  "request"
#define STARTED_BY_TRIGGER  "trigger"

#define PROFILER_CPU	  "cpu"
#define PROFILER_OFFCPU	  "offcpu"
#define PROFILER_WALL	  "wall"
#define PROFILER_WAKEUP	  "wakeup"
#define PROFILER_LOCK	  "lock"
#define PROFILER_FAULTS	  "faults"
#define PROFILER_REQUESTS "requests"
#define PROFILER_CALLS	  "calls"
#define PROFILER_LATENCY  "latency"
#define PROFILER_GPU	  "gpu"
#define PROFILER_COUNT	  "count"
#define PROFILER_HEAP	  "heap"
#define PROFILER_LBR	  "lbr"

/* The two series of PROFILER_REQUESTS: outermost spans, and those inside them. */
#define EVENT_REQUESTS "requests"
#define EVENT_SPANS    "spans"

/* PROFILER_LBR has these beside its samples. The last two frames of a stack are a branch's or a run's two ends. */
#define EVENT_TAKEN	    "taken-branches"
#define EVENT_FALL_THROUGHS "fall-throughs"

/* The series of PROFILER_HEAP. The first two are snapshots; see snapshots.h. */
#define EVENT_INUSE_BYTES   "inuse-bytes"
#define EVENT_INUSE_OBJECTS "inuse-objects"
#define EVENT_ALLOC_BYTES   "alloc-bytes"
#define EVENT_ALLOC_OBJECTS "alloc-objects"
#define LABEL_SNAPSHOT	    "heap.snapshot"

#define UNIT_BYTES	 "bytes"
#define UNIT_NANOSECONDS "nanoseconds"
#define UNIT_COUNT	 "count"

/* Of a series read from folded stacks, which name no event. Its weights and counts are the same numbers. */
#define EVENT_FOLDED "folded"

enum frame_kind {
	FRAME_NATIVE,
	FRAME_KERNEL,
	FRAME_MARKER,
};

/* These are keys, compared as bytes, so none has padding. */

struct binary {
	guint32 path;
	guint32 build_id;
	guint32 file_id;
};

struct function {
	guint32 name;
	guint32 linkage_name;
	guint32 file;
};

struct line {
	guint32 function;
	guint32 number;
	guint32 caller;
	guint32 start_line; /* the function's, but here, so that a function stays one when a build moves it */
};

struct location {
	guint64 offset;
	guint32 binary;
	guint32 line;
	guint32 kind;
	guint32 unused;
};

struct stack {
	guint32 caller;
	guint32 location;
};

#define LABEL_IS_NUMBER G_MAXUINT32

struct label {
	guint32 key;
	guint32 text; /* or LABEL_IS_NUMBER */
	gint64 number;
};

struct entry {
	guint32 stack;
	guint32 label_set;
	guint64 weight;
	guint64 samples;
	gint64 time_unix_ns; /* when it began; 0 for a sum, which has no duration either */
	guint64 duration_ns;
};

struct amount {
	guint64 weight;
	guint64 samples;
};

struct loss {
	char *cause;
	guint64 samples;
	guint64 weight;
};

struct series {
	char *profiler;
	char *event;
	char *unit;
	char *source;
	guint64 period;
	guint32 frequency_hz;
	guint64 throttled;
	GArray *entries; /* of struct entry, one for each stack and label set, and time if they have one */
	GArray *losses;	 /* of struct loss, one for each cause */
	Intern *entry_index;
	struct amount left_out; /* by the filter; no batch carries it */
};

typedef struct profile {
	guint8 id[PROFILE_ID_BYTES];
	gint64 start_unix_ns;
	guint64 duration_ns;
	guint32 labels;
	char *filter;	    /* the condition that its samples were chosen by, or NULL; no batch carries it */
	GPtrArray *series;  /* of struct series */
	GPtrArray *notices; /* of distinct strings */
	Intern *strings, *binaries, *functions, *lines, *locations, *stacks, *label_sets;
} Profile;

/* The moment at which a batch counts, in ranges and in windows of time. */
static inline gint64 middle_unix_ns(gint64 start_unix_ns, guint64 duration_ns)
{
	gint64 middle;

	return __builtin_add_overflow(start_unix_ns, duration_ns / 2, &middle) ? G_MAXINT64 : middle;
}

/* An empty profile with a fresh random id. */
Profile *profile_create(void);
void profile_destroy(Profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_destroy)

/* @text may hold any bytes; what is not UTF-8 is replaced. NULL and "" give 0. */
guint32 profile_add_string(Profile *profile, const char *text);
guint32 profile_add_binary(Profile *profile, struct binary binary);
guint32 profile_add_function(Profile *profile, struct function function);
guint32 profile_add_line(Profile *profile, struct line line);
guint32 profile_add_location(Profile *profile, struct location location);
guint32 profile_add_stack(Profile *profile, guint32 caller, guint32 location);
/* In any order. Of labels with one key, the last counts. */
guint32 profile_add_label_set(Profile *profile, const struct label *labels, gsize count);

/* The set that is like @label_set, but has @label for @key, or no such label if that is NULL. */
guint32 profile_change_label(Profile *profile, guint32 label_set, guint32 key, const struct label *label);

/* The line of a function that is known by its name alone. */
guint32 profile_add_named_line(Profile *profile, const char *name);

/* Gives each location the line that @lines has for its id. Ids change only if that makes two locations equal. */
void profile_set_lines(Profile *profile, const guint32 *lines);

const char *profile_string(const Profile *profile, guint32 id);
const struct binary *profile_binary(const Profile *profile, guint32 id);
const struct function *profile_function(const Profile *profile, guint32 id);
const struct line *profile_line(const Profile *profile, guint32 id);
const struct location *profile_location(const Profile *profile, guint32 id);
const struct stack *profile_stack(const Profile *profile, guint32 id);
const struct label *profile_label_set(const Profile *profile, guint32 id, gsize *count);

/* The id of a string that is already there, or 0. */
guint32 profile_find_string(const Profile *profile, const char *text);

/* The label with @key in @label_set, or else among the profile's own labels, or else NULL. */
const struct label *profile_find_label(const Profile *profile, guint32 label_set, guint32 key);

/* Its value, by the key's name. They give 0 and "" where there is no such label, or it is of the other type. */
gint64 profile_label_number(const Profile *profile, guint32 label_set, const char *key);
const char *profile_label_text(const Profile *profile, guint32 label_set, const char *key);

/* The series with these four names, made if there is none. */
struct series *profile_add_series(Profile *profile, const char *profiler, const char *event, const char *unit,
				  const char *source);
void profile_add_notice(Profile *profile, const char *text);

/* Both add to what is there, up to SUM_MAX. A loss of nothing is not recorded. */
void series_add_entry(struct series *series, struct entry entry);
void series_add_loss(struct series *series, const char *cause, guint64 samples, guint64 weight);

/* Faster for many: append entries to the array, and then call this before all else. It does as series_add_entry(). */
void series_settle_entries(struct series *series);

/* Whether any entry has a time. */
gboolean series_has_times(const struct series *series);

/* Counts @entry, which is not among the entries, as one that a filter did not keep. */
void series_leave_out(struct series *series, struct entry entry);

/* Leaves @series without entries, and hands them over. */
GArray *series_take_entries(struct series *series);
