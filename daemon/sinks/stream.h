/* SPDX-License-Identifier: GPL-2.0 */
/* Sends each batch to all who listen on a server, by way of the main loop. */
#pragma once

#include "daemon/server.h"
#include "daemon/sinks/sink.h"

struct stream_sink {
	struct sink sink;
	Server *server;
};

/* After the last batch, run the main loop until it is idle before @server goes. */
void stream_sink_init(struct stream_sink *stream, Server *server);
