/* SPDX-License-Identifier: GPL-2.0 */
/* CPython's co_linetable, as it is since 3.11. */
#pragma once

#include "lib/cursor.h"

/* The line of the instruction @offset bytes into the code, or 0. The table is untrusted, and may be cut short. */
guint32 python_line_find(struct cursor table, gint32 first_line, guint32 offset);
