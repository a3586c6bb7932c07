/* SPDX-License-Identifier: GPL-2.0 */
/* Runs the rate controller for this host's targets, and keeps its state in a file. */
#pragma once

#include "daemon/policy/config.h"
#include "daemon/policy/rates.h"
#include "kstrobe/v1/fleet.pb-c.h"

struct tuning {
	char *basis; /* the flags that the plan's figures hold for */
	struct rate_goal goal;
	struct rate_plan plan;
	double measured_per_hour;		/* in the last round */
	double samples, sampled_ns, elapsed_ns; /* of this one */
	gboolean is_used;
	gboolean is_fleets; /* a collector makes the plans, and ends the rounds */
	double plan_id;	    /* the collector's, or 0 */
};

typedef struct tuner Tuner;

/* A file that cannot be read is a notice, and tuning starts afresh. */
Tuner *tuner_create(const char *path);
void tuner_destroy(Tuner *tuner);

/* Takes the config's targets, and forgets all others. */
void tuner_configure(Tuner *tuner, const Config *config);

/* NULL if the recipe of this name has no target. */
const struct tuning *tuner_find(const Tuner *tuner, const char *name);

/* Of a batch that was taken at @period. */
void tuner_count(Tuner *tuner, const char *name, guint64 period, guint64 samples, guint64 duration_ns);

/* For a target that is the fleet's. A plan with a new id begins a round. Returns whether it did. */
gboolean tuner_take_plan(Tuner *tuner, const Kstrobe__V1__Plan *plan);

/* Samples per hour on this host, by what the round has had so far. */
double tuner_current_rate(const struct tuning *tuning);

/* The period that the recipe's flags come to. */
double tuner_base_period(const struct recipe *recipe);

/* Lets time pass, and makes new plans where a round is over. Returns how long it is until the next is. */
guint64 tuner_advance(Tuner *tuner, guint64 elapsed_ns);
