// SPDX-License-Identifier: GPL-2.0
#include <linux/uprobes.h>

int (*probe)(struct uprobe_consumer *, struct pt_regs *, __u64 *) = (typeof_member(struct uprobe_consumer, handler))0;
