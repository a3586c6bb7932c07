/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "lib/profile.h"

/* Of all entries of one series, and of all. */
struct amount fuzz_series_total(const struct series *series);
struct amount fuzz_total(const Profile *profile);

/*
 * What must hold for any profile that a reader has accepted: it survives as a batch, and the format that @choice picks
 * writes something that can be read again. It changes @profile.
 */
void fuzz_check_profile(Profile *profile, gsize choice);

void fuzz_check_json(const char *text, gsize size);

/* A few stacks and labels, with the names that the tests of queries and schemas ask for. */
Profile *fuzz_example_profile(void);
