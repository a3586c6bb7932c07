/* SPDX-License-Identifier: GPL-2.0 */
/* What kstrobe itself takes of the host, and whether that is past the budget. */
#pragma once

#include "daemon/policy/config.h"

struct cost {
	guint64 daemon_cpu_ns; /* with its indexers' */
	guint64 module_cpu_ns;
	guint64 own_bytes; /* the daemon's anonymous memory */
	guint64 buffer_bytes;
	guint64 peak_bytes; /* of all that the daemon has had resident */
};

/* The caller knows the module's part. */
struct cost cost_measure(guint64 module_cpu_ns, guint64 buffer_bytes);

/* It begins as zeros. */
struct cost_guard {
	guint64 since_ns, cpu_ns;
	const char *overload; /* of the last whole window, or NULL */
};

/* Returns whether a window has just ended over the budget. */
gboolean cost_guard_check(struct cost_guard *guard, const Config *config, struct cost cost, guint64 now_ns);
