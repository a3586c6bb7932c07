/* SPDX-License-Identifier: GPL-2.0 */
/* A listing as docs/api.md describes it. Texts are made fit to show, and names that lead to a function stay whole. */
#pragma once

#include <jansson.h>

#include "daemon/annotate/listing.h"
#include "lib/profile.h"

/* Its binary's id and path, and its share. */
json_t *listing_json_head(const Listing *listing, const Profile *profile);

/* Those, and all the rest. */
json_t *listing_json(Listing *listing, const Profile *profile);
