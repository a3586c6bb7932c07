/* SPDX-License-Identifier: GPL-2.0 */
/* Holds a sink to a number of bytes a second, over a minute. It begins as zeros, and has no lock. */
#pragma once

#include <glib.h>

struct allowance {
	double spent_bytes; /* and not yet made up for */
	guint64 updated_ns;
};

/* A piece is taken whole or not at all, and one of any size is taken while something is left. */
gboolean allowance_take(struct allowance *allowance, guint64 bytes, guint64 bytes_per_second, guint64 now_ns);

/* What a sink has done with the batches that came to it. */
struct sink_figures {
	guint64 written;
	guint64 over_rate;
	guint64 failed;
	guint64 evicted; /* written, and deleted again for lack of room on the disk */
	guint64 pending;
	guint64 stored_bytes;
};
