/* SPDX-License-Identifier: GPL-2.0 */
/* Fills a listing with the instructions of its function. */
#pragma once

#include "daemon/annotate/annotation.h"
#include "daemon/annotate/disassembler.h"

struct sampled_place {
	guint64 offset; /* in the file */
	struct share share;
};

/*
 * @places, sorted by offset, choose the code: all of each function that has one, as far as it belongs to the listing's
 * function. So an inlined function is listed in those of its callers where it was sampled.
 */
void machine_code_list(Listing *listing, Disassembler *disassembler, const SymbolIndex *index, const GArray *places);
