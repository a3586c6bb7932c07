/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The `requests` profiler. A sample from within a request waits here until the request has ended, and goes on with its
 * latency. So a request and all its samples land in one batch. Every span that ends is passed on too, as a sample of
 * SOURCE_REQUESTS or SOURCE_SPANS. A process's spans are found through any sample of a thread that has had one.
 */
#pragma once

#include "daemon/observation.h"

typedef struct requests Requests;

/* Spans that ended before @start_ns are left out. Without @keeps_times, so are inner spans, and the ids of all. */
Requests *requests_create(guint64 start_ns, gboolean keeps_times, Processes *processes, struct observer next);
void requests_destroy(Requests *requests);

/* What is in no request is passed on as it is. */
void requests_observe(Requests *requests, const Observation *observation);

/* Takes in the spans that have ended by @now_ns. */
void requests_tick(Requests *requests, guint64 now_ns);

/* Passes on the samples of the requests that have not ended. */
void requests_finish(Requests *requests);

/* How many spans were missed since the last call. */
guint64 requests_take_lost(Requests *requests);
