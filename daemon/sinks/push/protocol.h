/* SPDX-License-Identifier: GPL-2.0 */
/* How a kind of server takes batches. Each is one file here, and one row in the outlets' table of them. */
#pragma once

#include "daemon/sinks/push/destination.h"

/* One POST. */
struct parcel {
	char *path; /* with its query, escaped */
	GBytes *body;
};

/* Its functions are called on a thread of its own. */
struct protocol {
	const char *name;	    /* of its section in the config, and in logs and figures */
	const char *const *headers; /* up to a NULL */
	guint max_batches;	    /* for one call of pack() */
	gboolean takes_all_runs;    /* since its server keeps apart those that sample the same time again */
	int refusals[5];	    /* the statuses that refuse a parcel for good, up to a 0 */

	/* Adds to @parcels what carries @count zstd frames, each of one batch. A failure refuses them for good. */
	gboolean (*pack)(const Destination *destination, GBytes *const *frames, guint count, GPtrArray *parcels,
			 GError **error);

	/* Optional. Fails if the body of a 2xx answer refuses the parcel all the same. */
	gboolean (*check_reply)(GBytes *reply, GError **error);
};

extern const struct protocol protocol_collector, protocol_otlp, protocol_pyroscope;

GPtrArray *protocol_create_parcels(void);

/* Takes @body over. */
void protocol_add_parcel(GPtrArray *parcels, const char *path, GBytes *body);
