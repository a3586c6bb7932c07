/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The hits of a sampled probe that came after its last record, which a flush reports with no stack and no values. They
 * are given to the probe's latest hit that has both, so that totals stay exact and no sample is nobody's.
 */
#pragma once

#include "daemon/profilers/probing.h"

/* Makes readings of @observation, as if it stood for @hits. */
typedef void (*hit_reader)(void *data, const Probe *probe, const Observation *observation, guint64 hits,
			   struct observer next);

typedef struct remainders Remainders;

Remainders *remainders_create(hit_reader read, void *data);
void remainders_destroy(Remainders *remainders);

/* These two serve struct probing. */
void remainders_observe(Remainders *remainders, const Probe *probe, const Observation *observation,
			struct observer next);
void remainders_settle(Remainders *remainders, struct observer next);
