/* SPDX-License-Identifier: GPL-2.0 */
/* Turns an expression into a row of a probe's table, where it is one that the module can work out by itself. */
#pragma once

#include "daemon/script/places.h"

/* An address that one probe puts in @map[tid] and another reads at is kept in one of the thread's slots too. */
struct slots {
	guint count;
	guint64 maps[KSTROBE_THREAD_SLOTS];
};

struct fetcher {
	const Script *script;
	const struct place *place;
	struct slots *slots;
	guint string_bytes;
	pid_t child;
};

/* Sets @fetch for @node's value. If it cannot, the error says why, with the line and column. */
gboolean fetches_compile(const struct fetcher *fetcher, const ScriptNode *node, struct kstrobe_fetch *fetch,
			 GError **error);

/* Whether @node is known before the script starts. One that should be, and is not, sets an error. */
gboolean fetches_find_constant(const struct fetcher *fetcher, const ScriptNode *node, guint64 *number, GError **error);
