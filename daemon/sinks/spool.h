/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Batches on their way to the disk. Each is written raw into pending/ at once. A thread then has it named, appends it
 * to the folder's files, and deletes the raw one. So waiting for symbols puts nothing at risk. For any thread.
 */
#pragma once

#include "daemon/sinks/folder.h"
#include "lib/profile.h"

#define SPOOL_PENDING "pending"
#define SPOOL_RUNS    "runs" /* a spool of its own, for runs that are not part of the schedule */

struct spool_limits {
	struct folder_limits folder;
	guint64 bytes_per_second;
};

/* They are called on the spool's thread. @owner is NULL for a batch that an earlier daemon has left. */
struct spool_handlers {
	void (*name)(void *data, void *owner, Profile *batch);
	void (*stored)(void *data, const char *folder, const struct batch_place *place);
	/* After that, or its failure. For spool_mark_end(), @batch and @encoded are NULL. */
	void (*deliver)(void *data, void *owner, const Profile *batch, GBytes *encoded);
	void *data;
};

typedef struct spool Spool;

/* What @inner stores, if there is one, counts towards this one's size. */
Spool *spool_create(const char *path, struct spool_limits limits, Spool *inner, struct spool_handlers handlers,
		    GError **error);

/* Returns when all that was added has been delivered. */
void spool_destroy(Spool *spool);

void spool_set_limits(Spool *spool, struct spool_limits limits);

/* Takes @batch over. Where naming has fallen far behind, the oldest batch is dropped, and counted as failed. */
void spool_add(Spool *spool, Profile *batch, void *owner);

/* Is delivered after all that was added before it. */
void spool_mark_end(Spool *spool, void *owner);

struct sink_figures spool_figures(Spool *spool);
