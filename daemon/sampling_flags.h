/* SPDX-License-Identifier: GPL-2.0 */
/* The flags that say what to sample, for every program that runs a pipeline. */
#pragma once

#include "daemon/capture/clock.h"
#include "daemon/pipeline.h"
#include "daemon/profilers/profiler.h"

#define MIN_WINDOW_NS (100 * NS_PER_MS)

typedef struct sampling_flags {
	struct pipeline_options options; /* the result; the caller sets the defaults first */
	gboolean whole_system;		 /* -a was given */
	profiler_set profilers;
	GArray *counted;       /* of struct event: those of --csw */
	char *script;	       /* the name of one of kstrobed's, which takes the place of all events; or NULL */
	gboolean takes_script; /* set by the caller, and for a list */
	gboolean only_counts;  /* set by the caller: there are no flags about samples, and -e names what to count */
} SamplingFlags;

void sampling_flags_init(SamplingFlags *flags, guint32 frequency_hz, guint64 window_ns);
void sampling_flags_deinit(SamplingFlags *flags);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SamplingFlags, sampling_flags_deinit)

/*
 * Parses these flags and the caller's @own, up to the first argument that is neither. Returns the arguments from there
 * on, or NULL. Short flags may have their values attached, as in perf's -F99.
 */
GStrv sampling_flags_parse(SamplingFlags *flags, GOptionContext *context, const GOptionEntry *own, char **argv,
			   GError **error);

/* After that has succeeded: the flags in @argv that are not @own, as a list for the next. */
GStrv sampling_flags_extract(const GOptionEntry *own, char **argv);
gboolean sampling_flags_parse_list(SamplingFlags *flags, char *const *list, GError **error);

/* After parsing: what is counted is logged at every switch, with its time and CPU. */
void sampling_flags_log_switches(SamplingFlags *flags);
