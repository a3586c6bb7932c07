/* SPDX-License-Identifier: GPL-2.0 */
/* A server that batches are pushed to, as a section of the config names it. */
#pragma once

#include "lib/http.h"

/* It never changes, so threads may share it. */
typedef struct destination {
	struct http_peer peer;
	GStrv headers; /* "Name: value" */
	GStrv labels;  /* the keys of those to export, or NULL for the protocol's own choice */
	char *shown;   /* the URL, without a user or a password */
	guint64 bytes_per_second;
} Destination;

/* Copies all. Any of the lists may be NULL. */
Destination *destination_create(const struct http_peer *peer, const char *const *headers, GStrv more_headers,
				GStrv labels, guint64 bytes_per_second);
Destination *destination_ref(Destination *destination);
void destination_unref(Destination *destination);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Destination, destination_unref)
