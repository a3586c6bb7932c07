/* SPDX-License-Identifier: GPL-2.0 */
/* Works through a probe's table of fetches and tests. It is part of the sample path, and only reads. */
#ifndef KSTROBE_PROBE_FETCH_H
#define KSTROBE_PROBE_FETCH_H

#include "probe.h"

/* A thread at a site. */
struct hit {
	struct pt_regs *regs;
	unsigned long address;
	const void *fields; /* a tracepoint's record */
	u32 field_bytes;
	bool is_at_entry;
	const struct call *call; /* for a probe with _PAIR */

	/* The fetches for which the site would read in a page, a bit each, and one of them that needs this. */
	u16 may_fault, faulted;
	unsigned long absent, absent_last; /* bytes */
};

/* What a CPU puts together for one hit. */
struct probe_record {
	u64 numbers[KSTROBE_MAX_FETCHES]; /* of the fetches that are saved */
	struct kstrobe_sample front;	  /* zeros, for a sample with no task */
	struct kstrobe_probe_hit hit;
	/* A string that is only tested lies past the end for a while. */
	u64 values[(KSTROBE_MAX_VALUES_BYTES + KSTROBE_MAX_STRING_BYTES) / sizeof(u64)];
};

/* Returns how many words of record->values it has filled, or -1 if a test fails. */
int fetch_values(const struct probe *probe, struct hit *hit, struct probe_record *record);

/* Only those with _AT_ENTRY. */
void fetch_entry_values(const struct probe *probe, struct hit *hit, struct call *call);

#endif
