/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Puts a uprobe into the processes that map its file, and takes it out. Other tasks do both, since one that has been
 * killed gets no page of any process. The kernel would then leave the breakpoints in, and keep the instruction that
 * it has copied, to run it in the next file at that inode.
 */
#ifndef KSTROBE_BREAKPOINT_H
#define KSTROBE_BREAKPOINT_H

#include "compat/uprobes.h"

/* After a failure, @consumer is of no more use. */
int breakpoint_place(struct uprobe_place *place, struct uprobe_consumer *consumer);

/* uprobe_unregister_sync() must follow. */
void breakpoint_remove(struct uprobe_place *place, struct uprobe_consumer *consumer);

#endif
