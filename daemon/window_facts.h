/* SPDX-License-Identifier: GPL-2.0 */
/* Waits, runs, wakers and requests in a window. What equal samples share goes into the key, and their times do not. */
#pragma once

#include "daemon/window.h"

/* A section of a key. */
#define SECTION_FACTS (SECTION_FIRST_OWN + 1)

enum wait_state {
	WAIT_NONE,
	WAIT_BLOCKED,
	WAIT_RUNNABLE,
};

/* It is compared as bytes, and has no padding. */
struct facts {
	struct kstrobe_section section;
	guint64 latency_ns;
	guint64 lock;
	char lock_name[sizeof(((struct kstrobe_wait *)NULL)->lock_name)];
	guint32 waker; /* the index of its entry, plus 1; or 0 */
	guint32 waker_tid;
	guint16 reason;
	guint16 lock_kind;
	guint8 state;
	guint8 request;
	guint8 is_waker; /* and so no sample of its own */
	guint8 is_interrupt;
};

/* Adds any observation. */
void window_observe(Window *window, const Observation *observation);

/* Zeros if the key has none. */
const struct facts *window_facts(const struct kstrobe_sample *key);
