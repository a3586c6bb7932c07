/* SPDX-License-Identifier: GPL-2.0 */
/* The way of a run's batch: attribution, the spool, names and schemas; and then, on the main thread, the stream. */
#pragma once

#include "daemon/policy/run.h"
#include "daemon/server.h"
#include "daemon/sinks/push/courier.h"
#include "daemon/sinks/spool.h"
#include "daemon/symbolize/offline.h"
#include "daemon/symbolize/remote.h"

/* What has happened to a run. The last four are of a RUN_BATCH. */
struct news {
	Run *run;
	enum run_event event;
	GBytes *encoded;
	guint64 samples, duration_ns;
	GStrv services; /* that its samples' labels show */
};

typedef void (*news_handler)(void *data, const struct news *news);

typedef struct outlets {
	Knowledge *knowledge;
	Remote *remote;
	char *folder;
	Spool *schedule, *others;
	GPtrArray *couriers; /* one for each protocol */
	Server *stream;
	struct allowance stream_allowance;
	struct sink_figures stream_figures;
	news_handler handler;
	void *handler_data;

	GMutex leftovers_lock;
	Offline *leftovers; /* names the raw batches that an earlier daemon left, or NULL */

	GMutex lock; /* guards the pointer */
	Config *config;
} Outlets;

/* @handler is called from the main loop, with each run's news in their order. */
Outlets *outlets_create(Config *config, news_handler handler, void *data, GError **error);

/* Once every run has finished. */
void outlets_destroy(Outlets *outlets);

void outlets_configure(Outlets *outlets, Config *config);
void outlets_start_run(Outlets *outlets, Run *run);

/* Sends RUN_FINISHED for a run that was never started. */
void outlets_drop_run(Outlets *outlets, Run *run);
