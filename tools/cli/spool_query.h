/* SPDX-License-Identifier: GPL-2.0 */
/* Sums from this host's spool. */
#pragma once

#include "lib/query/selection.h"
#include "lib/query/time_range.h"

/* As selection_read_files(). Without a @folder, it is that of the daemon at @socket. @socket and @run may be NULL. */
Profile *spool_query(const char *folder, const char *socket, Selection *selection, struct time_range range,
		     const char *run, GError **error);
