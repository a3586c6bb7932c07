/* SPDX-License-Identifier: GPL-2.0 */
/* How a kind of server takes batches. Each is one file here, and one row in the config's table of them. */
#pragma once

#include <glib.h>

/* One POST. */
struct parcel {
	char *path; /* with its query, escaped */
	GBytes *body;
};

struct protocol {
	const char *name;	    /* of its section in the config, and in logs and figures */
	const char *const *headers; /* up to a NULL */
	guint max_batches;	    /* for one call of pack() */

	/*
	 * Adds to @parcels what carries @count zstd frames, each of one batch. A failure refuses them for good. It is
	 * called on a thread of its own.
	 */
	gboolean (*pack)(GBytes *const *frames, guint count, GPtrArray *parcels, GError **error);
};

extern const struct protocol protocol_collector;

GPtrArray *protocol_create_parcels(void);

/* Takes @body over. */
void protocol_add_parcel(GPtrArray *parcels, const char *path, GBytes *body);
