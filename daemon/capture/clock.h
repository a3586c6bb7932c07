/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <glib.h>
#include <sys/types.h>

#define NS_PER_US     G_GUINT64_CONSTANT(1000)
#define NS_PER_MS     G_GUINT64_CONSTANT(1000000)
#define NS_PER_SECOND G_GUINT64_CONSTANT(1000000000)

/* The clock that records are stamped with: CLOCK_MONOTONIC outside any time namespace. */
guint64 clock_now_ns(void);

/* What the wall clock, as it is set now, says of a time on that clock. */
gint64 clock_to_unix_ns(guint64 time_ns);

/* How far ahead of it CLOCK_MONOTONIC is for a process, or with 0 for this one. */
gint64 clock_namespace_offset_ns(pid_t pid);
