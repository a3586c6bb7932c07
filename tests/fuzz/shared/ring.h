/* SPDX-License-Identifier: GPL-2.0 */
/* Any bytes as what one of the module's rings holds. */
#pragma once

#include "daemon/capture/capture.h"

/* A type of record that no module writes. It stands for the time between two drains, and its source is a choice. */
#define FUZZ_RECORD_PAUSE 0x80

/* Of that choice. The bits below are for fuzz_processes_change(). */
#define FUZZ_PAUSE_ENDS_WINDOW (1U << 4)

struct fuzz_reader {
	guint source_count;
	struct capture_handlers handlers;
	/* Gets a copy of each sample, with one of the made-up processes as its task, and passes it on to @handlers. */
	void (*sample)(struct kstrobe_sample *sample, const struct capture_handlers *handlers);
	void (*pause)(guint choice);
};

void fuzz_ring_drain(const guint8 *bytes, gsize size, struct fuzz_reader reader);

/* The first @count values of a hit whose probe fetches numbers alone, read without the daemon's help. Else NULL. */
const guint64 *fuzz_hit_numbers(const struct kstrobe_probe_hit *hit, guint count);
