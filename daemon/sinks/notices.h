/* SPDX-License-Identifier: GPL-2.0 */
/* Gathers the notices of all batches, to show each once when a recording ends. */
#pragma once

#include "daemon/sinks/sink.h"

typedef struct notice_sink {
	struct sink sink;
	Profile *gathered; /* holds nothing else */
} NoticeSink;

NoticeSink *notice_sink_create(void);
void notice_sink_destroy(NoticeSink *notices);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NoticeSink, notice_sink_destroy)

/* On stderr, after the last batch. */
void notice_sink_print(const NoticeSink *notices);
