/* SPDX-License-Identifier: GPL-2.0 */
/* The library that the heap profiler probes, and how a command comes to have it. */
#pragma once

#include <glib.h>

/* Its path, in the lib/ beside this program's bin/. */
char *preload_find_library(GError **error);

/* The environment for a command whose heap is to be profiled, a sample every @period bytes, or 0 for the default. */
GStrv preload_environment(guint64 period, GError **error);
