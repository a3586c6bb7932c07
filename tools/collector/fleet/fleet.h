/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Fleet control: the config, the targets and the runs that daemons poll for. docs/fleet.md describes it.
 *
 * A poll is answered from memory. A chore keeps that in step with the store, at a cost that does not depend on the
 * number of polls. Other collectors do the same at the same time, so every write is one that any of them might make.
 */
#pragma once

#include "daemon/policy/config.h"
#include "kstrobe/v1/fleet.pb-c.h"
#include "lib/protobuf.h"
#include "tools/collector/routes.h"
#include "tools/server/run_routes.h"

typedef struct hosts Hosts;

typedef struct fleet {
	char *config_path; /* or NULL, if the config is the store's */
	gint64 poll_ms, timeout_ms, round_ms;
	Store *store;
	Runner runner;

	/* Held across a step's reads and writes, so that an old read never replaces a newer one. It is taken first. */
	GMutex step_lock;
	GBytes *config_mark; /* the store's, when its config was last read; or NULL */

	/* Guards the rest, and is never held while the store is asked. What a step alone changes, it reads without. */
	GMutex lock;
	gint64 awake_ms; /* since when the store has been answering */
	GBytes *handout; /* or NULL, as is the config */
	char *digest;
	Config *config;
	Hosts *hosts;
	GHashTable *targets; /* by the profile's name */
	GHashTable *runs;    /* those that have not ended, by id */
} Fleet;

/* Reads the section `fleet`, and checks the config that it names. */
Fleet *fleet_create(const Settings *settings, GError **error);
gboolean fleet_start(Collector *collector, GError **error);
void fleet_destroy(Fleet *fleet);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Fleet, fleet_destroy)

gboolean fleet_serve_poll(Collector *collector, Request *request, GError **error);

/* For the parts. */
gboolean fleet_put(Fleet *fleet, const char *kind, const char *key, const ProtobufCMessage *message, gint64 expires_ms,
		   GError **error);
