/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tells the reader what code ids stand for. The names travel through the ring, so that they outlive the process, and
 * nobody has to read its memory later. Each is told again now and then, so that the reader may forget.
 */
#ifndef KSTROBE_PYTHON_CODE_H
#define KSTROBE_PYTHON_CODE_H

#include <uapi/kstrobe.h>

#include "ring.h"

#define PYTHON_TOLD_PAIRS 1024
#define PYTHON_NEW_CODES  128 /* in one sample */

/* A string's state, from its kind on */
#define PYTHON_STRING_KIND    7
#define PYTHON_STRING_COMPACT BIT(3)
#define PYTHON_STRING_ASCII   BIT(4)

/* One sampler's. */
struct python_codes {
	u64 told[PYTHON_TOLD_PAIRS][2]; /* each an id plus the epoch in which it was; the newer first */
	u64 epoch;
	u32 origin_id;
	u32 new_count;
	struct {
		u64 id, address;
	} new[PYTHON_NEW_CODES];
};

/* For each sample: begin, meet for each frame, and describe. */
void python_codes_begin(struct python_codes *codes, const struct kstrobe_sample *sample);

/* It calls nothing, so user memory may be open. */
static __always_inline void python_codes_meet(struct python_codes *codes, u64 id, u64 address)
{
	u64 *told = codes->told[id % PYTHON_TOLD_PAIRS], mark = id + codes->epoch;

	if (likely(told[0] == mark || told[1] == mark) || codes->new_count == PYTHON_NEW_CODES)
		return;
	told[1] = told[0];
	told[0] = mark;
	codes->new[codes->new_count].id = id;
	codes->new[codes->new_count].address = address;
	codes->new_count++;
}

/* Writes a record for each that was new, with the source and time of @sample. */
void python_codes_describe(struct python_codes *codes, const struct kstrobe_python_layout *layout,
			   const struct kstrobe_record *sample, struct ring *ring);

#endif
