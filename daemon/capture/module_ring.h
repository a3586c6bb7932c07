/* SPDX-License-Identifier: GPL-2.0 */
/* The reader's side of one of the module's rings. */
#pragma once

#include "daemon/capture/capture.h"
#include "daemon/capture/feed.h"

struct module_ring {
	struct feed feed;
	struct kstrobe_ring_control *control;
	const guint8 *data; /* twice in a row */
	guint32 bytes;
	guint64 tail; /* ours; the shared one is only written */
	guint cpu;
	guint source_count;
	struct capture_handlers handlers;
};

/* The function of ring->feed. */
guint64 module_ring_drain(struct feed *feed, guint64 limit_ns);
