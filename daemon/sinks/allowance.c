// SPDX-License-Identifier: GPL-2.0
#include "daemon/sinks/allowance.h"

#define BURST_SECONDS 60

gboolean allowance_take(struct allowance *allowance, guint64 bytes, guint64 bytes_per_second, guint64 now_ns)
{
	double earned_bytes = (double)bytes_per_second * (double)(now_ns - allowance->updated_ns) / 1e9;

	allowance->spent_bytes = MAX(allowance->spent_bytes - earned_bytes, 0);
	allowance->updated_ns = now_ns;
	if (allowance->spent_bytes >= (double)bytes_per_second * BURST_SECONDS)
		return FALSE;
	allowance->spent_bytes += (double)bytes;
	return TRUE;
}
