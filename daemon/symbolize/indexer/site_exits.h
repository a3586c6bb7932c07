/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The instructions at which a call of a function ends: in it, in its cold parts, and in the functions of its file that
 * it jumps to. Each of those is decoded whole, from a start that the file states. It must end exactly at its end, and
 * every jump must land on an instruction. Otherwise no place in it is trusted.
 */
#pragma once

#include "daemon/symbolize/indexer/code_map.h"

/* Adds the rows that follow the function's own. None if no exception can pass through it; a refusal without @map. */
void site_exits_list(GByteArray *list, CodeMap *map, guint64 entry);
