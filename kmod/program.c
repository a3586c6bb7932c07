// SPDX-License-Identifier: GPL-2.0
#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/hash.h>
#include <linux/jhash.h>
#include <linux/mount.h>
#include <linux/slab.h>

#include "compat/compat.h"
#include "program.h"
#include "source.h"

#define RENEWAL_JIFFIES HZ
#define HOLD_JIFFIES	(3 * HZ)
#define SWEEP_JIFFIES	(HZ / 2)
#define QUEUE_LENGTH	1024
#define RECENT_COUNT	128

struct held_program {
	struct file *file;
	u32 id;	   /* 0 if the file was taken by mistake, and only waits to be dropped */
	u32 since; /* in jiffies */
};

struct program_queue {
	u32 head, tail;
	u16 recent[RECENT_COUNT]; /* by id: the place where it may be already */
	struct held_program held[QUEUE_LENGTH];
};

static u32 age(const struct held_program *held)
{
	return (u32)jiffies - held->since;
}

/* Not the change time, which deleting the file sets. It follows no pointer, since the inode may have been freed. */
static u32 identify(const struct inode *inode, u32 seed)
{
	struct timespec64 modified = inode_get_mtime(inode);
	const u32 facts[] = { hash_ptr(inode->i_sb, 32), lower_32_bits(inode->i_ino), upper_32_bits(inode->i_ino),
			      inode->i_generation,	 READ_ONCE(inode->i_size),    modified.tv_sec,
			      modified.tv_nsec };

	return jhash2(facts, ARRAY_SIZE(facts), seed) ?: 1;
}

/* Returns how long it has been held. */
static u32 hold(struct program_queue *queue, struct file *file, u32 id)
{
	u16 *recent = &queue->recent[id % RECENT_COUNT];
	struct held_program *held = &queue->held[*recent];

	if (held->id == id && age(held) < RENEWAL_JIFFIES)
		return age(held);
	/* The worker must be done with a place before it is used again. Pairs with the release in drop_older(). */
	if (queue->head - smp_load_acquire(&queue->tail) == QUEUE_LENGTH || !file_try_get(file))
		return 0;

	/* A file's memory can be given to another at once, so only now can we tell that it is the one we wanted. */
	if (rcu_access_pointer(current->mm->exe_file) != file)
		id = 0;
	*recent = queue->head % QUEUE_LENGTH;
	queue->held[*recent] = (struct held_program){ file, id, jiffies };
	/* Pairs with the acquire in queue_head(). */
	smp_store_release(&queue->head, queue->head + 1);
	return 0;
}

/*
 * prctl() may replace the executable meanwhile. With preemption off, RCU keeps the old one's inode, but the file's
 * memory may at once serve another file, whose inode it does not keep.
 */
static const struct inode *inode_of_executable(const struct file *file)
{
	const struct inode *inode = file ? READ_ONCE(file->f_inode) : NULL;

	/* The inode was read while the file was still ours. Pairs with the release in set_mm_exe_file(), and fput(). */
	smp_rmb();
	return rcu_access_pointer(current->mm->exe_file) == file ? inode : NULL;
}

void program_look_up_current(struct program_tracker *tracker, u32 image_id, u32 seed)
{
	struct file *file = rcu_dereference_sched(current->mm->exe_file);
	const struct inode *inode = inode_of_executable(file);
	unsigned long start_stack = current->mm->start_stack;

	tracker->image_id = image_id;
	tracker->program_id = inode ? identify(inode, seed) : 0;
	tracker->origin_id =
		jhash_3words(tracker->program_id, lower_32_bits(start_stack), upper_32_bits(start_stack), seed) ?: 1;
	tracker->renewal = jiffies + RENEWAL_JIFFIES;
	if (inode && tracker->queue)
		tracker->renewal -= hold(tracker->queue, file, tracker->program_id);
}

int program_tracker_allocate(struct program_tracker *tracker, gfp_t gfp, int node)
{
	/* A CPU can come online while the worker runs. Pairs with the acquire in queue_of(). */
	if (!tracker->queue)
		smp_store_release(&tracker->queue, kvzalloc_node(sizeof(*tracker->queue), gfp, node));
	return tracker->queue ? 0 : -ENOMEM;
}

static struct program_queue *queue_of(const struct source *source, int cpu)
{
	/* Pairs with the release in program_tracker_allocate(). */
	return smp_load_acquire(&per_cpu_ptr(source->samplers, cpu)->programs.queue);
}

static u32 queue_head(const struct program_queue *queue)
{
	/* Pairs with the release in hold(). */
	return smp_load_acquire(&queue->head);
}

/* Returns whether any are left. */
static bool drop_older(struct program_queue *queue, u32 min_age)
{
	u32 head = queue_head(queue), tail = queue->tail;

	for (; tail != head && age(&queue->held[tail % QUEUE_LENGTH]) >= min_age; tail++)
		fput(queue->held[tail % QUEUE_LENGTH].file);
	/* Pairs with the acquire in hold(). */
	smp_store_release(&queue->tail, tail);
	return tail != head;
}

void program_tracker_deinit(struct program_tracker *tracker)
{
	if (tracker->queue)
		drop_older(tracker->queue, 0);
	kvfree(tracker->queue);
}

void program_schedule_work(struct capture *capture)
{
	queue_delayed_work(capture_queue, &capture->program_work, SWEEP_JIFFIES);
}

void program_work(struct work_struct *work)
{
	struct capture *capture = container_of(to_delayed_work(work), struct capture, program_work);
	struct source *source;
	bool any_left = false;
	int cpu;

	mutex_lock(&capture->lock);
	for_each_source(source, capture)
		for_each_possible_cpu(cpu)
			any_left |= queue_of(source, cpu) && drop_older(queue_of(source, cpu), HOLD_JIFFIES);
	if (any_left || capture->state == CAPTURE_RUNNING)
		program_schedule_work(capture);
	mutex_unlock(&capture->lock);
}

static struct file *find_in_queue(const struct program_queue *queue, u32 id)
{
	for (u32 place = queue->tail, head = queue_head(queue); place != head; place++)
		if (queue->held[place % QUEUE_LENGTH].id == id)
			return queue->held[place % QUEUE_LENGTH].file;
	return NULL;
}

static struct file *find(struct capture *capture, u32 id)
{
	struct source *source;
	int cpu;

	for_each_source(source, capture) {
		for_each_possible_cpu(cpu) {
			struct file *file = queue_of(source, cpu) ? find_in_queue(queue_of(source, cpu), id) : NULL;

			if (file)
				return file;
		}
		cond_resched();
	}
	return NULL;
}

/* O_PATH asks nothing of the file system, and to read the file, the caller must open it again by its own rights. */
static int install_path(const struct path *path)
{
	int fd = get_unused_fd_flags(O_CLOEXEC);
	struct file *file;

	if (fd < 0)
		return fd;
	file = dentry_open(path, O_PATH, current_cred());
	if (IS_ERR(file)) {
		put_unused_fd(fd);
		return PTR_ERR(file);
	}
	fd_install(fd, file);
	return fd;
}

int program_open(struct capture *capture, const struct kstrobe_program *request)
{
	struct file *file = request->program_id ? find(capture, request->program_id) : NULL;
	struct path path;

	/* The path may be another mount namespace's, and the capture may have been handed on. */
	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	if (!file)
		return -ENOENT;
	path = file->f_path;
	if (request->flags & KSTROBE_PROGRAM_MOUNT)
		path.dentry = path.mnt->mnt_root;
	else if (identify(file_inode(file), capture->seed) != request->program_id)
		return -ENOENT;
	return install_path(&path);
}
