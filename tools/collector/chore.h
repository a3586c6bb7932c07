/* SPDX-License-Identifier: GPL-2.0 */
/* Work that is done again and again, on a thread of its own. Several collectors may do the same work at once. */
#pragma once

#include "tools/collector/collector.h"

typedef struct chore Chore;
typedef gboolean (*chore_work)(Collector *collector, GError **error);

/* It is done at once, and then after each pause, until the collector ends. A failure is logged when it is new. */
void chore_start(Collector *collector, const char *name, guint64 pause_ns, chore_work work);

/* Waits for work that is going on. */
void chore_destroy(Chore *chore);
