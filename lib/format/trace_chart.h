/* SPDX-License-Identifier: GPL-2.0 */
/* Each thread's own track in a trace: a flame chart of its CPU samples and waits, with arrows from its wakers. */
#pragma once

#include "lib/format/trace_writer.h"

void trace_chart_write(TraceWriter *writer);
