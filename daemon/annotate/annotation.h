/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the samples of one function in a profile, and makes its listings. */
#pragma once

#include "daemon/annotate/listing.h"
#include "daemon/annotate/materials.h"
#include "lib/view.h"

/*
 * Names what @materials can of the binaries in which the function lacks lines, or of all if no frame has its name yet,
 * as in a raw recording. It comes before schemas and filters, which go by names.
 */
void annotation_name(Profile *profile, const char *typed, Materials *materials);

/* An array with a listing for each binary, the hottest first. So far they have only their sampled lines and places. */
GPtrArray *annotation_create(const Profile *profile, const struct series *series, enum measure measure,
			     const char *typed, GError **error);

/* Adds the instructions, and the text of each line with @context lines on either side. */
void annotation_fill(Listing *listing, Profile *profile, Materials *materials, guint32 context);
