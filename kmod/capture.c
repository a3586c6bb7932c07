// SPDX-License-Identifier: GPL-2.0
#include <linux/nospec.h>
#include <linux/pid_namespace.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "capture.h"
#include "hotplug.h"
#include "probe.h"
#include "program.h"
#include "source.h"

static atomic_t open_captures;
static atomic_t running_captures;
struct workqueue_struct *capture_queue;

/* Its workers take capture->lock, so none is bound to a CPU that a real-time task may fill. They wait for a thaw. */
int capture_queue_init(void)
{
	capture_queue = alloc_workqueue("kstrobe", WQ_UNBOUND | WQ_FREEZABLE, 0);
	return capture_queue ? 0 : -ENOMEM;
}

void capture_queue_deinit(void)
{
	destroy_workqueue(capture_queue);
}

static void wake_readers(struct irq_work *work)
{
	struct capture *capture = container_of(work, struct capture, wakeup);

	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		queue_work(system_unbound_wq, &capture->wakeup_work);
	else
		wake_up_all(&capture->readers);
}

static void wake_readers_by_worker(struct work_struct *work)
{
	wake_up_all(&container_of(work, struct capture, wakeup_work)->readers);
}

static void repair_sources(struct work_struct *work)
{
	struct capture *capture = container_of(work, struct capture, repair_work);
	struct source *source;

	mutex_lock(&capture->lock);
	for_each_source(source, capture)
		source_repair(source);
	mutex_unlock(&capture->lock);
}

void capture_schedule_repair(struct capture *capture)
{
	queue_work(capture_queue, &capture->repair_work);
}

struct capture *capture_create(void)
{
	struct capture *capture;

	if (!atomic_add_unless(&open_captures, 1, KSTROBE_MAX_CAPTURES))
		return ERR_PTR(-EMFILE);
	capture = kvzalloc(struct_size(capture, cpus, nr_cpu_ids), GFP_KERNEL_ACCOUNT);
	if (!capture) {
		atomic_dec(&open_captures);
		return ERR_PTR(-ENOMEM);
	}

	capture->pid_namespace = get_pid_ns(task_active_pid_ns(current));
	capture->user_frames = KSTROBE_DEFAULT_USER_FRAMES;
	capture->ring_bytes = KSTROBE_DEFAULT_RING_BYTES;
	capture->seed = get_random_u32();
	get_random_bytes(&capture->lock_secret, sizeof(capture->lock_secret));
	mutex_init(&capture->lock);
	init_waitqueue_head(&capture->readers);
	/*
	 * With PREEMPT_RT a wait queue's lock sleeps. But an irq_work that may sleep runs in a thread of the same CPU,
	 * which a real-time task can keep from running for ever.
	 */
	capture->wakeup =
		IS_ENABLED(CONFIG_PREEMPT_RT) ? IRQ_WORK_INIT_HARD(wake_readers) : IRQ_WORK_INIT(wake_readers);
	INIT_WORK(&capture->wakeup_work, wake_readers_by_worker);
	INIT_WORK(&capture->repair_work, repair_sources);
	INIT_DELAYED_WORK(&capture->program_work, program_work);
	return capture;
}

void capture_destroy(struct capture *capture)
{
	struct source *source;
	int cpu;

	mutex_lock(&capture->lock);
	capture_stop(capture);
	mutex_unlock(&capture->lock);
	cancel_work_sync(&capture->repair_work);
	cancel_delayed_work_sync(&capture->program_work);

	for_each_source(source, capture)
		source_destroy(source);
	for_each_possible_cpu(cpu)
		ring_destroy(capture->cpus[cpu].ring);
	process_table_deinit(&capture->processes);
	put_pid_ns(capture->pid_namespace);
	mutex_destroy(&capture->lock);
	kvfree(capture);
	atomic_dec(&open_captures);
}

unsigned int capture_count_running(void)
{
	return atomic_read(&running_captures);
}

int capture_configure(struct capture *capture, const struct kstrobe_config *config)
{
	if (capture->state != CAPTURE_NEW)
		return -EBUSY;
	capture->ring_bytes = config->ring_bytes;
	capture->user_frames = config->user_frames;
	capture->copies_stacks = config->flags & KSTROBE_CONFIG_COPY_STACK;
	capture->holds_programs = config->flags & KSTROBE_CONFIG_HOLD_PROGRAMS;
	return 0;
}

int capture_add_source(struct capture *capture, const struct kstrobe_source *request)
{
	struct source *source;

	if (capture->state != CAPTURE_NEW)
		return -EBUSY;
	if (capture->source_count == KSTROBE_MAX_SOURCES)
		return -ENOSPC;

	source = source_create(capture, capture->source_count, request);
	if (IS_ERR(source))
		return PTR_ERR(source);
	capture->sources[capture->source_count++] = source;
	return source->index;
}

int capture_add_filter(struct capture *capture, const struct kstrobe_filter *request)
{
	if (capture->state != CAPTURE_NEW || capture->is_filter_fixed)
		return -EBUSY;
	if (request->type == KSTROBE_FILTER_CGROUP)
		return filter_add_cgroup(&capture->filter, request->value);
	return filter_add_process(&capture->filter, request->value, capture->pid_namespace);
}

int capture_add_python(struct capture *capture, const struct kstrobe_python *python)
{
	if (!capture->copies_stacks)
		return -EINVAL;
	return process_table_add(&capture->processes, TOPIC_PYTHON, python->id,
				 python->flags & KSTROBE_PYTHON_BY_PROGRAM, python, sizeof(*python));
}

int capture_add_labels(struct capture *capture, const struct kstrobe_labels *labels)
{
	return process_table_add(&capture->processes, labels->format, labels->id,
				 labels->flags & KSTROBE_LABELS_BY_PROGRAM, labels, sizeof(*labels));
}

int capture_start(struct capture *capture)
{
	struct source *source;
	int err;

	if (capture->state != CAPTURE_NEW)
		return -EBUSY;
	if (!capture->source_count)
		return -EINVAL;

	err = hotplug_attach(capture);
	if (err)
		goto stop;
	WRITE_ONCE(capture->state, CAPTURE_RUNNING);
	atomic_inc(&running_captures);
	if (capture->holds_programs)
		program_schedule_work(capture);

	for_each_source(source, capture) {
		err = source_start(source);
		if (err)
			goto stop;
	}
	return 0;

stop:
	capture_stop(capture);
	return err;
}

int capture_flush(struct capture *capture, const struct kstrobe_flush *request)
{
	struct flush_progress *flush = &capture->flush;
	bool is_last = request->flags & KSTROBE_FLUSH_LAST;

	/* The reader may have given up on one, which the last must not go on from. */
	if (flush->is_last != is_last)
		*flush = (struct flush_progress){ .is_last = is_last };
	for (; flush->source < capture->source_count; flush->source++)
		if (!source_flush(capture->sources[flush->source]))
			return 1;
	flush->source = 0;
	return 0;
}

void capture_stop(struct capture *capture)
{
	struct source *source;

	if (capture->state == CAPTURE_RUNNING) {
		hotplug_detach(capture);
		for_each_source(source, capture)
			source_stop(source);
		irq_work_sync(&capture->wakeup);
		/* The kernel can touch an irq_work for a moment after it has marked it as done. */
		synchronize_rcu();
		cancel_work_sync(&capture->wakeup_work);
		atomic_dec(&running_captures);
	}
	/* Probes are in place before START, and use the filter. */
	probe_detach_all(capture);
	filter_deinit(&capture->filter);
	WRITE_ONCE(capture->state, CAPTURE_STOPPED);
	wake_up_all(&capture->readers);
}

int capture_stats(struct capture *capture, struct kstrobe_stats *stats)
{
	u32 index = stats->source;
	struct source *source;
	int cpu;

	if (index >= capture->source_count)
		return -EINVAL;
	source = capture->sources[array_index_nospec(index, KSTROBE_MAX_SOURCES)];
	source_repair(source);

	*stats = (struct kstrobe_stats){ .size = stats->size, .source = index };
	for_each_possible_cpu(cpu) {
		struct ring *ring = capture_ring(capture, cpu);

		source_add_stats(source, cpu, stats);
		if (ring)
			stats->bad_tails += atomic64_read(&ring->bad_tails);
	}
	return 0;
}

struct ring *capture_ring(struct capture *capture, u32 cpu)
{
	if (cpu >= nr_cpu_ids)
		return NULL;
	/* Pairs with the release in prepare_cpu(). */
	return smp_load_acquire(&capture->cpus[array_index_nospec(cpu, nr_cpu_ids)].ring);
}
