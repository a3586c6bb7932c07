/* SPDX-License-Identifier: GPL-2.0 */
/* OpenTelemetry's thread context (OTEP 4947), whose keys are numbers that the process context (OTEP 4719) names. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* A name is set once and never changes, so any thread may read them atomically. */
typedef struct otel_keys {
	char *names[G_MAXUINT8 + 1];
	guint64 context; /* its address, once it is known; for the one thread that reads names, as is the next */
	guint64 published_ns;
} OtelKeys;

void otel_keys_destroy(OtelKeys *keys);

/* Takes in the names that thread @tid's process has published since the last call. It may wait for that process. */
void otel_keys_read(OtelKeys *keys, pid_t tid);

/* The part of it that follows the reading. */
void otel_keys_add(OtelKeys *keys, const guint8 *payload, gsize size);

typedef void (*otel_handler)(void *data, const char *key, const void *text, gsize text_bytes);

/* Gives the trace's and the span's ids, and each attribute that has a name. @keys may be NULL. */
void otel_decode_record(const guint8 *record, gsize size, const OtelKeys *keys, otel_handler handler, void *data);
