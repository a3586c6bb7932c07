/* SPDX-License-Identifier: GPL-2.0 */
/* What -e names, in perf's spellings. */
#pragma once

#include <glib.h>

#include "uapi/kstrobe.h"

struct event {
	char name[64]; /* one spelling for each event, with its modifier */
	const char *unit;
	struct kstrobe_source source; /* the type, event and flags; the caller sets the rest */
};

gboolean event_parse(const char *text, struct event *event, GError **error);

gboolean event_needs_pmu(const struct event *event);

/* Sets the error for an event that the kernel refused with @code, and returns FALSE. */
gboolean event_refused(const struct event *event, int code, GError **error);
