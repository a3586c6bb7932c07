/* SPDX-License-Identifier: GPL-2.0 */
/* Hosts, targets, runs and the queue as the routes of docs/fleet.md give them, for a fleet and for one host alike. */
#pragma once

#include <glib.h>
#include <jansson.h>

#include "kstrobe/v1/control.pb-c.h"
#include "kstrobe/v1/fleet.pb-c.h"

#define PROGRESS_STATE(name) KSTROBE__V1__PROGRESS__STATE__##name

/* A page of hosts is text from the start, since a tree of thousands outgrows the CPU's caches. */
void control_json_add_host(GString *page, const Kstrobe__V1__Poll *poll, gboolean is_live);

/* The counts include the hosts that @page leaves out. */
GBytes *control_json_hosts(const GString *page, gsize known, gsize live, gsize config_errors);

/* Of a profile that has a target. @round_began_ms is 0 where that is not known. */
json_t *control_json_target(const Kstrobe__V1__Profile *profile, const char *service, gsize hosts,
			    gint64 round_began_ms);

json_t *control_json_run(const Kstrobe__V1__FleetRun *run, gboolean has_hosts);

/* @entries is an array, which it takes over. @length includes those that it leaves out. */
json_t *control_json_queue(json_t *entries, gsize length);

/* Each is an entry of the queue: one that a daemon has told of, or a host's part of a run. */
json_t *control_json_queued(const char *host, const Kstrobe__V1__Run *run, Kstrobe__V1__Progress__State state);
json_t *control_json_queued_part(const Kstrobe__V1__FleetRun *run, const Kstrobe__V1__FleetRun__Part *part);
