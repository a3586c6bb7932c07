/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the spans that a process has ended, from memory that it shares. All of that is untrusted. */
#pragma once

#include <glib.h>
#include <sys/types.h>

#include "uapi/kstrobe_sdk.h"

typedef struct span_ring SpanRing;

/* The ring that thread @tid has at @address, or NULL. It stays readable after the process has ended. */
SpanRing *span_ring_open(pid_t tid, guint64 address);
void span_ring_close(SpanRing *ring);

/* Its process's id in that process's own namespace. */
guint32 span_ring_own_pid(const SpanRing *ring);

/* A time of the process's, on the clock of samples. */
guint64 span_ring_to_our_ns(const SpanRing *ring, guint64 time_ns);

/* Gives the next span that has ended by @limit_ns, with its times on the clock of samples. */
gboolean span_ring_next(SpanRing *ring, guint64 limit_ns, struct kstrobe_ended_span *span);

/* How many were written over before they were read, since the last call. */
guint64 span_ring_take_lost(SpanRing *ring);
