/* SPDX-License-Identifier: GPL-2.0 */
/* The flags that say what to sample, for every program that runs a pipeline. */
#pragma once

#include "daemon/pipeline.h"

typedef struct sampling_flags {
	struct pipeline_options options; /* the result; the caller sets the defaults first */
	gboolean whole_system;		 /* -a was given */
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
