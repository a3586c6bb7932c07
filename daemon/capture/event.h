/* SPDX-License-Identifier: GPL-2.0 */
/* What -e names, in perf's spellings. */
#pragma once

#include <glib.h>

#include "uapi/kstrobe_probe.h"

/* What to do on a machine that lacks it. */
enum event_need {
	EVENT_REQUIRED,
	EVENT_OR_TIMER,
	EVENT_OPTIONAL,
};

#define PROFILER_SCRIPT "script"

struct event {
	char name[64]; /* one spelling for each event, with its modifier */
	const char *unit;
	const char *profiler; /* events that share it, the name and the unit make one series */
	enum event_need need;
	struct kstrobe_source source; /* the type, event and flags; the caller sets the rest */
};

gboolean event_parse(const char *text, struct event *event, GError **error);

/* A source of probes. */
struct event event_of_probes(const char *profiler, const char *name, const char *unit);

/* Turns an event to sample into one to count for each thread. */
gboolean event_make_counted(struct event *event, GError **error);

/* Makes an event of the PMU's one of the profiler `lbr`: in user mode, with branch records. */
gboolean event_add_branches(struct event *event, GError **error);

/* The KSTROBE_FEATURE_ bits that a module must have for it. */
guint64 event_features(const struct event *event);

gboolean event_has_branches(const struct event *event);
gboolean event_is_wait(const struct event *event);
gboolean event_needs_module(const struct event *event);
gboolean event_needs_pmu(const struct event *event);

/* Sets the error for an event that the kernel refused with @code, and returns FALSE. */
gboolean event_refused(const struct event *event, int code, GError **error);
