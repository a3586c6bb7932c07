// SPDX-License-Identifier: GPL-2.0
/*
 * kstrobe samples stacks into per-CPU rings. Until a capture starts, it has no timer, counter or probe.
 *
 *   device.c, request.c     /dev/kstrobe and the checks on what is asked of it
 *   capture.c, hotplug.c    a capture's life, on the whole machine and on each CPU; capture.h explains all locking
 *   source*.c               what causes a sample
 *   counter.c               the perf events behind two of those; branches.c copies their branch records
 *   wait_table.c, open_waits.c, lock.c    who waits, since when, and for what
 *   site*.c, probe*.c       where probes lie, and what they do there; probe.h explains them
 *   breakpoint.c            who puts a uprobe in, and takes it out
 *   user_page.c             the one wait for user memory, which only a uprobe may make
 *   pacer.c, budget.c       when the next one is due
 *   filter.c                which tasks are sampled
 *   sample.c, stack*.c      what a sample holds; arch/ has the parts that differ by machine
 *   python*.c, labels.c     a sample's Python frames and its thread's labels; process_table.c knows who has them
 *   program.c               which executable a sample is of, and holding that for the reader
 *   ring.c                  how it reaches the reader
 */
#include <linux/module.h>

#include "capture.h"
#include "device.h"
#include "hotplug.h"
#include "user_page.h"

static int __init kstrobe_init(void)
{
	int err;

	err = capture_queue_init();
	if (err)
		return err;
	err = hotplug_init();
	if (err)
		goto deinit_queue;
	err = device_init();
	if (err)
		goto deinit_hotplug;
	return 0;

deinit_hotplug:
	hotplug_deinit();
deinit_queue:
	capture_queue_deinit();
	return err;
}

static void __exit kstrobe_exit(void)
{
	device_deinit();
	user_page_deinit();
	hotplug_deinit();
	capture_queue_deinit();
}

module_init(kstrobe_init);
module_exit(kstrobe_exit);
MODULE_LICENSE("GPL");
MODULE_DESCRIPTION("Whole-system stack sampling for kstrobe");
MODULE_VERSION(KSTROBE_VERSION);
