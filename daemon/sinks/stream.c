// SPDX-License-Identifier: GPL-2.0
#include "daemon/sinks/stream.h"

struct delivery {
	Server *server;
	GBytes *batch;
};

static void deliver(void *data)
{
	g_autofree struct delivery *delivery = data;

	server_broadcast(delivery->server, delivery->batch);
	g_bytes_unref(delivery->batch);
}

static void write_batch(struct sink *sink, const Profile *profile G_GNUC_UNUSED, GBytes *encoded)
{
	struct delivery *delivery = g_new(struct delivery, 1);

	*delivery = (struct delivery){ ((struct stream_sink *)sink)->server, g_bytes_ref(encoded) };
	g_idle_add_once(deliver, delivery);
}

void stream_sink_init(struct stream_sink *stream, Server *server)
{
	*stream = (struct stream_sink){ { write_batch }, server };
}
