/* SPDX-License-Identifier: GPL-2.0 */
/* Only a probe can read the kernel's memory. So an interval that does is a probe on a function of our own. */
#pragma once

#include "daemon/probes/site.h"

/* The function. It does nothing, and its argument tells probes apart. */
void bell_ring(guint64 number);

Site *bell_find(GError **error);
