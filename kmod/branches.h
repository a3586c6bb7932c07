/* SPDX-License-Identifier: GPL-2.0 */
/* The branch records that a PMU's driver has read for an overflow, as a sample's section. */
#ifndef KSTROBE_BRANCHES_H
#define KSTROBE_BRANCHES_H

#include <linux/perf_event.h>
#include <uapi/kstrobe.h>

struct branches {
	struct kstrobe_section section;
	struct kstrobe_branch records[KSTROBE_MAX_BRANCHES];
};

/* In any context. The section has no records if the driver has given none. */
void branches_copy(struct branches *to, const struct perf_sample_data *data);

#endif
