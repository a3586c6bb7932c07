/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the names in one sampled binary. An index is loaded only when an offset needs it. */
#pragma once

#include "daemon/symbolize/naming.h"
#include "tools/collector/symbols/choice.h"
#include "tools/collector/symbols/service.h"

/* It begins as zeros. */
typedef struct lookup {
	Symbols *symbols;
	Build *build;
	struct choice choice;
	SymbolIndex *indexes[CHOICE_FILES];
	gboolean is_lost[CHOICE_FILES];

	guint depth; /* of the last location */
	struct symbol_frame frames[INDEX_MAX_FRAMES];
} Lookup;

/* It notes the binary as sampled, and has debuginfod asked if that may help. */
gboolean lookup_init(Lookup *lookup, Symbols *symbols, const struct identity *identity, const char *path,
		     GHashTable *company, GError **error);
void lookup_deinit(Lookup *lookup);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Lookup, lookup_deinit)

/* Sets the frames at @location's offset, whose strings last as long as the lookup. */
gboolean lookup_find(Lookup *lookup, const struct location *location, GError **error);

/* Why names or lines are missing, or "". */
const char *lookup_problem(const Lookup *lookup);
