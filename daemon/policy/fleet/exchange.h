/* SPDX-License-Identifier: GPL-2.0 */
/* One poll, on a thread of its own, since both the collector and a look at /proc can take long. */
#pragma once

#include "daemon/policy/config.h"
#include "kstrobe/v1/fleet.pb-c.h"
#include "lib/protobuf.h"

typedef struct exchange {
	/* The caller fills these in, and then leaves all alone until the end. */
	Config *config;
	MessagePool *pool;
	Kstrobe__V1__Poll *poll; /* without its host's services */
	GStrv shown;		 /* the services that samples have shown */
	GStrv configured;	 /* those of the config that are there; if it is NULL, the thread finds them */
	guint timeout_ms;

	/* The outcome is one of these two. */
	const Kstrobe__V1__Orders *orders;
	GError *error;

	GThread *thread;
	GSource *end;
	gint is_cancelled;
} Exchange;

Exchange *exchange_create(Config *config);

/* @on_end is called from the main loop, unless the exchange is destroyed first. */
void exchange_start(Exchange *exchange, GSourceFunc on_end, void *data);

/* In place of that: on this thread. */
void exchange_perform(Exchange *exchange);

/* Cancels it, and waits for the thread. */
void exchange_destroy(Exchange *exchange);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Exchange, exchange_destroy)
