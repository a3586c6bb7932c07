/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The most likely flow around a graph, where as much leaves each node as enters it. An arc's samples are taken to be a
 * Poisson count, whose mean is its flow times its length.
 */
#pragma once

#include <glib.h>

struct arc {
	guint32 from, to;
	double length; /* above 0 if it has samples */
	double samples;
	double flow; /* out */
};

/* Each arc with samples must lie on a cycle. */
void circulation_solve(struct arc *arcs, guint arc_count, guint node_count);
