/* SPDX-License-Identifier: GPL-2.0 */
/* What a script's text says of each of its maps, as far as batches care. The script need not have been checked. */
#pragma once

#include "lib/script/script.h"

struct map_use {
	gboolean adds_up; /* over windows, and so it is in batches */
	gboolean is_deleted_from;
	guint mentions, additions;
	const char *labels[SCRIPT_MAX_KEYS]; /* of its keys, if it adds up */
};

/* By the index of the maps. For g_free(). */
struct map_use *map_uses_find(const Script *script);

/* A notice that names the maps that batches lack, each after @name; or NULL. What the script deletes is no result. */
char *map_uses_describe_left_out(const Script *script, const char *name);
