/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The last poll of each host, whichever collector it went to.
 *
 * In each step a collector adds one record to a journal in the store, and reads those of the others. It has the hosts
 * that said something new, and those that the journal has not had for a third of the time-out.
 */
#pragma once

#include "tools/collector/fleet/fleet.h"

Hosts *hosts_create(void);
void hosts_destroy(Hosts *hosts);

gboolean hosts_step(Fleet *fleet, GError **error);
gboolean hosts_serve(Collector *collector, Request *request, GError **error);

/* The rest need the lock, and their polls last as long as it is held. */

/* Takes a packed poll that has just come. */
const Kstrobe__V1__Poll *hosts_note(Fleet *fleet, const guint8 *data, gsize size, GError **error);

/* NULL if there is none. */
const Kstrobe__V1__Poll *hosts_find(const Fleet *fleet, const char *name);

/* Of polls: the live hosts that have @service, or all live ones if that is empty. */
GPtrArray *hosts_list_live(const Fleet *fleet, const char *service);

/* For how long some host or other has been live, as far as this collector can have known. */
gint64 hosts_heard_for_ms(const Fleet *fleet);
