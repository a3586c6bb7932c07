// SPDX-License-Identifier: GPL-2.0
#include <linux/kthread.h>
#include <linux/pagemap.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/workqueue.h>

#include "breakpoint.h"

/* After a kill, a placing that takes longer is taken to wait for a file that will never be read. */
#define GRACE_JIFFIES (10 * HZ)

struct removal {
	struct work_struct work;
	struct uprobe_place *place;
	struct uprobe_consumer *consumer;
	bool is_registered;
};

struct placing {
	struct completion done;
	struct uprobe_place *place;
	struct uprobe_consumer *consumer;
};

static bool refuse_all(struct uprobe_consumer *consumer, UPROBE_FILTER_CONTEXT struct mm_struct *memory)
{
	return false;
}

static void run_removal(struct work_struct *work)
{
	struct removal *removal = container_of(work, struct removal, work);

	/* Only a consumer that leaves makes the kernel look for breakpoints that nobody wants. */
	if (!removal->is_registered) {
		removal->consumer->filter = refuse_all;
		if (uprobe_place_register(removal->place, removal->consumer))
			return;
	}
	uprobe_place_unregister(removal->place, removal->consumer);
}

static void remove_by_worker(struct uprobe_place *place, struct uprobe_consumer *consumer, bool is_registered)
{
	struct removal removal = { .place = place, .consumer = consumer, .is_registered = is_registered };

	INIT_WORK_ONSTACK(&removal.work, run_removal);
	queue_work(system_unbound_wq, &removal.work);
	flush_work(&removal.work);
	destroy_work_on_stack(&removal.work);
}

void breakpoint_remove(struct uprobe_place *place, struct uprobe_consumer *consumer)
{
	remove_by_worker(place, consumer, true);
}

static bool has_been_read(const struct uprobe_place *place)
{
	struct page *page = find_get_page(place->inode->i_mapping, place->offset >> PAGE_SHIFT);
	bool is_read = page && PageUptodate(page);

	if (page)
		put_page(page);
	return is_read;
}

static int run_placing(void *data)
{
	struct placing *placing = data;
	int err;

	allow_kernel_signal(SIGKILL);
	err = uprobe_place_register(placing->place, placing->consumer);

	/*
	 * What has stopped the kernel may also have kept it from taking back those that it had placed. It places none
	 * before it has read the page, for which the worker would wait too.
	 */
	if (err == -ENOMEM || (err && fatal_signal_pending(current) && has_been_read(placing->place))) {
		remove_by_worker(placing->place, placing->consumer, false);
		uprobe_unregister_sync();
	}
	complete(&placing->done);
	return err;
}

/* By a thread of its own, since no worker can be killed, and no process can fork while the kernel reads the file. */
int breakpoint_place(struct uprobe_place *place, struct uprobe_consumer *consumer)
{
	struct placing placing = { COMPLETION_INITIALIZER_ONSTACK(placing.done), place, consumer };
	struct task_struct *thread = kthread_create(run_placing, &placing, "kstrobe_probe");
	int err;

	if (IS_ERR(thread))
		return PTR_ERR(thread);
	get_task_struct(thread);
	wake_up_process(thread);

	if (wait_for_completion_killable(&placing.done))
		while (!wait_for_completion_timeout(&placing.done, GRACE_JIFFIES))
			send_sig(SIGKILL, thread, 1);
	err = kthread_stop(thread);
	put_task_struct(thread);
	return err;
}
