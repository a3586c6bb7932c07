/* SPDX-License-Identifier: GPL-2.0 */
/* How much time a number of profiles cover. What several cover at once on one host counts once. */
#pragma once

#include "lib/profile.h"

typedef struct coverage Coverage;

Coverage *coverage_create(void);
void coverage_destroy(Coverage *coverage);

/* In any order. One that lacks a host or a start is taken to overlap no other. */
void coverage_add(Coverage *coverage, const Profile *profile);

/* Summed over hosts. */
guint64 coverage_duration_ns(Coverage *coverage);
