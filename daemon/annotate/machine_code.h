/* SPDX-License-Identifier: GPL-2.0 */
/* Fills a listing with the instructions of its function, or else with the reason why it has none. */
#pragma once

#include "daemon/annotate/listing.h"
#include "daemon/annotate/materials.h"

/*
 * The listing's places choose the code: all of each function that has one, as far as it belongs to the listing's
 * function. So an inlined function is listed in those of its callers where it was sampled.
 */
void machine_code_list(Listing *listing, Profile *profile, Materials *materials);
