/* SPDX-License-Identifier: GPL-2.0 */
/* A listing as text for a terminal: source on the left, and instructions on the right. */
#pragma once

#include <stdio.h>

#include "daemon/annotate/listing.h"

/* In the order of the source, or of addresses. A @width of 0 is no limit. */
void listing_print(Listing *listing, gboolean by_address, gsize width, FILE *out);
