/* SPDX-License-Identifier: GPL-2.0 */
/* What the text on the right of a comparison stands for. */
#pragma once

#include "lib/query/query.h"

/* An offset such as "90s", a date and time such as "2025-03-01 14:30", or seconds since 1970 such as "@1740839400". */
gboolean value_parse_time(const char *text, gint64 *ns, gboolean *is_offset);

/* Fills in the number or pattern of @comparison. Fails if its field, test and value do not go together. */
gboolean value_interpret(struct query_comparison *comparison, GError **error);
