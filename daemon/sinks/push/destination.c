// SPDX-License-Identifier: GPL-2.0
#include "daemon/sinks/push/destination.h"

Destination *destination_create(const struct http_peer *peer, const char *const *headers, GStrv more_headers,
				GStrv labels, guint64 bytes_per_second)
{
	Destination *destination = g_atomic_rc_box_new(Destination);
	g_autoptr(GStrvBuilder) all = g_strv_builder_new();

	for (; headers && *headers; headers++)
		g_strv_builder_add(all, *headers);
	for (; more_headers && *more_headers; more_headers++)
		g_strv_builder_add(all, *more_headers);
	*destination = (Destination){ .peer = { g_strdup(peer->url), g_strdup(peer->token), g_strdup(peer->ca_file) },
				      .headers = g_strv_builder_end(all),
				      .labels = g_strdupv(labels),
				      .shown = http_peer_name(peer),
				      .bytes_per_second = bytes_per_second };
	return destination;
}

Destination *destination_ref(Destination *destination)
{
	return g_atomic_rc_box_acquire(destination);
}

static void clear_destination(void *data)
{
	Destination *destination = data;

	g_free((char *)destination->peer.url);
	g_free((char *)destination->peer.token);
	g_free((char *)destination->peer.ca_file);
	g_strfreev(destination->headers);
	g_strfreev(destination->labels);
	g_free(destination->shown);
}

void destination_unref(Destination *destination)
{
	g_atomic_rc_box_release_full(destination, clear_destination);
}
