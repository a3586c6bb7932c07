/* SPDX-License-Identifier: GPL-2.0 */
/* Each thread's own track in a trace: a flame chart of its CPU samples and waits, with arrows from its wakers. */
#pragma once

#include "lib/format/trace_writer.h"

/* Draws the entries of @running that have no duration, and those of @waiting that have one. Either may be NULL. */
void trace_chart_write(TraceWriter *writer, const struct series *running, const struct series *waiting);
