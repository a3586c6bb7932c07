/* SPDX-License-Identifier: GPL-2.0 */
/* A server that batches are pushed to, as a section of the config names it. */
#pragma once

#include "lib/http.h"

/* It never changes, so threads may share it. */
typedef struct destination {
	struct http_peer peer;
	GStrv headers; /* "Name: value" */
	char *shown;   /* the URL, without a user or a password */
	guint64 bytes_per_second;
} Destination;

/* Copies all. Either list of headers may be NULL. */
Destination *destination_create(const struct http_peer *peer, const char *const *headers,
				const char *const *more_headers, guint64 bytes_per_second);
Destination *destination_ref(Destination *destination);
void destination_unref(Destination *destination);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Destination, destination_unref)
