/* SPDX-License-Identifier: GPL-2.0 */
/* Sums from a collector. */
#pragma once

#include "lib/http.h"
#include "lib/query/wish.h"

/* As selection_read_files(), for a @wish that was made from @selection. With no batch in its range, it has no series.
 */
Profile *remote_query(const struct http_peer *collector, const Wish *wish, Selection *selection, GError **error);
