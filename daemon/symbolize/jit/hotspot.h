/* SPDX-License-Identifier: GPL-2.0 */
/* Asks a HotSpot JVM to write its perf map, through the attach protocol that jcmd speaks. */
#pragma once

#include "daemon/symbolize/jit/target.h"

/* For the listener to start, and for each answer. */
#define HOTSPOT_TIMEOUT_S 5

/* What is known of one JVM. It begins as zeros. */
struct hotspot {
	gboolean was_signalled; /* which is done only once */
	gboolean left_trigger;
	gboolean has_answered;
	gboolean made_map; /* there was none before we asked */
	guint64 answered_ns;
	gboolean keeps_frame_pointers;
};

/* On success the map is whole. The error completes "could not be asked for its perf map: ". */
gboolean hotspot_ask_for_map(struct hotspot *jvm, const Target *target, GError **error);

/* Removes the files that we caused, once the JVM has ended. */
void hotspot_clean_up(struct hotspot *jvm, const Target *target);
