/* SPDX-License-Identifier: GPL-2.0 */
/* Fills a listing with the text of its lines. */
#pragma once

#include "daemon/annotate/listing.h"
#include "daemon/annotate/materials.h"

/* It adds the files, and the @context lines before and after each line that is there. */
void source_lines_list(Listing *listing, const Profile *profile, Materials *materials, guint32 context);
