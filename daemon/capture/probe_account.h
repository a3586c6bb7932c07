/* SPDX-License-Identifier: GPL-2.0 */
/* What a capture's probes have failed to see since its start, in numbers and in words. */
#pragma once

#include "daemon/capture/capture.h"

struct probe_account {
	guint64 missed[KSTROBE_MAX_SOURCES]; /* hits, by the probes' sources */
	guint64 all_missed;
	const Probe *missed_most; /* or NULL */
};

/* Adds a text to @notices for the probes that were left out or are inexact, and for each that is detached or obscured.
 */
struct probe_account probe_account_take(Capture *capture, const GPtrArray *probes, GPtrArray *notices);
