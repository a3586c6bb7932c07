/* SPDX-License-Identifier: GPL-2.0 */
/* How long threads have waited for a CPU and for block I/O, from the kernel's taskstats. For one thread at a time. */
#pragma once

#include <glib.h>

#define DELAY_UNKNOWN (-1)

struct delay {
	gint64 runqueue_ns;
	gint64 io_ns;
};

typedef struct delays Delays;

/* It needs CAP_NET_ADMIN, and the first pid and network namespaces. */
Delays *delays_create(GError **error);
void delays_destroy(Delays *delays);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Delays, delays_destroy)

/* Whether the kernel keeps I/O delays, which are DELAY_UNKNOWN if not. */
gboolean delays_have_io(const Delays *delays);

/* Takes in the threads that have exited, and forgets those that had two calls ago. Call it about once a second. */
void delays_refresh(Delays *delays);

/* Since the last call for this thread, or else since delays_create(). Both are DELAY_UNKNOWN if its exit was missed. */
struct delay delays_take(Delays *delays, guint32 tid);
