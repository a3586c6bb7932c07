// SPDX-License-Identifier: GPL-2.0
/* Uprobes: instructions in a file, and returns from its functions. Their handlers run in the thread, and may sleep. */
#include <linux/file.h>
#include <linux/magic.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "user_hit.h"

#ifdef CONFIG_UPROBES
#include "breakpoint.h"

struct user_site {
	struct site site;
	struct uprobe_consumer consumer;
	struct uprobe_place place;
	struct path path;		  /* which keeps the inode's file system */
	struct pid *process;		  /* or NULL */
	struct task_struct __rcu *caller; /* while it waits for the breakpoints to be placed */
};

static struct user_site *site_of(struct uprobe_consumer *consumer)
{
	return container_of(consumer, struct user_site, consumer);
}

/* Its leader may have ended, and an exec gives it other memory. */
static bool has_memory(struct pid *process, const struct mm_struct *memory)
{
	struct task_struct *leader, *thread;
	const struct mm_struct *own = NULL;

	rcu_read_lock();
	leader = pid_task(process, PIDTYPE_TGID);
	if (leader) {
		for_each_thread(leader, thread) {
			own = READ_ONCE(thread->mm);
			if (own)
				break;
		}
	}
	rcu_read_unlock();
	return own == memory;
}

/* The filter knows tasks. Without the memory controller, only the current one's and the caller's memory can be told. */
static bool owner_may_pass(const struct user_site *user, const struct filter *filter, const struct mm_struct *memory)
{
	const struct task_struct *owner = NULL, *caller;
	bool may_pass;

	rcu_read_lock();
#ifdef CONFIG_MEMCG
	owner = rcu_dereference(memory->owner);
#endif
	caller = rcu_dereference(user->caller);
	if (memory == current->mm)
		owner = current;
	else if (caller && memory == READ_ONCE(caller->mm))
		owner = caller;
	/* The filter hears of a fork only when it is nearly done. So the state must be read first. */
	may_pass = !owner || smp_load_acquire(&owner->__state) == TASK_NEW || filter_may_pass(filter, owner);
	rcu_read_unlock();
	return may_pass;
}

/* NULL while it may still change. */
static const struct filter *filter_of(const struct user_site *user)
{
	const struct capture *capture = user->site.set->source->capture;

	/* Pairs with the release in create_site(). */
	return site_is_running(&user->site) || smp_load_acquire(&capture->is_filter_fixed) ? &capture->filter : NULL;
}

static bool wants_breakpoint(const struct user_site *user, const struct mm_struct *memory)
{
	const struct filter *filter = filter_of(user);

	if (user->process)
		return has_memory(user->process, memory);
	return !filter || owner_may_pass(user, filter, memory);
}

static bool on_filter(struct uprobe_consumer *consumer, UPROBE_FILTER_CONTEXT struct mm_struct *memory)
{
	return wants_breakpoint(site_of(consumer), memory);
}

/* The breakpoint may be another's, or have come through a fork. */
static bool is_ours(const struct user_site *user)
{
	if (!site_is_running(&user->site))
		return false;
	if (user->process)
		return task_tgid(current) == user->process;
	return filter_may_pass(&user->site.set->source->capture->filter, current);
}

static bool is_filtered_out(const struct user_site *user)
{
	const struct filter *filter = filter_of(user);
	bool passes;

	if (!filter || !filter->selective)
		return false;
	rcu_read_lock();
	passes = filter_passes(filter, current);
	rcu_read_unlock();
	return !passes;
}

/* Another task that passes the filter may have the same memory. */
static bool may_share_breakpoint(const struct user_site *user)
{
	return current->vfork_done || filter_may_pass_sibling(&user->site.set->source->capture->filter, current);
}

/* What a handler returns. Asking for removal also keeps the kernel from replacing the call's return address. */
static int verdict(const struct user_site *user, bool was_ours)
{
	if (is_filtered_out(user))
		return UPROBE_REMOVAL_ASKS_FILTER || !may_share_breakpoint(user) ? UPROBE_HANDLER_REMOVE : 0;
	if (was_ours)
		return 0;
	return UPROBE_REMOVAL_ASKS_FILTER || !wants_breakpoint(user, current->mm) ? UPROBE_HANDLER_REMOVE : 0;
}

static int on_instruction(struct uprobe_consumer *consumer, struct pt_regs *regs UPROBE_HANDLER_TAIL)
{
	struct user_site *user = site_of(consumer);

	if (!is_ours(user))
		return verdict(user, false);
	user_hit_instruction(&user->site, regs);
	return verdict(user, true);
}

static int on_entry(struct uprobe_consumer *consumer, struct pt_regs *regs UPROBE_HANDLER_TAIL)
{
	struct user_site *user = site_of(consumer);

	if (!is_ours(user))
		return verdict(user, false);
	user_hit_entry(&user->site, regs);
	return verdict(user, true);
}

static int on_return(struct uprobe_consumer *consumer, unsigned long function, struct pt_regs *regs UPROBE_HANDLER_TAIL)
{
	struct user_site *user = site_of(consumer);

	if (is_ours(user))
		user_hit_return(&user->site, function, regs);
	return 0;
}

/* What tells sites apart. It holds no references. */
struct wanted_site {
	const struct path *path;
	struct uprobe_place place;
	struct pid *process;
	bool has_trampoline;
};

static void release_place(struct user_site *user)
{
	put_pid(user->process);
	iput(user->place.inode);
	path_put(&user->path);
}

static struct site *create_site(struct probe_set *set, struct list_head *sites, const struct wanted_site *wanted)
{
	struct user_site *user = kzalloc(sizeof(*user), GFP_KERNEL_ACCOUNT);
	struct capture *capture = set->source->capture;
	int err;

	if (!user)
		return ERR_PTR(-ENOMEM);
	user->site.set = set;
	user->path = *wanted->path;
	user->place = wanted->place;
	user->process = get_pid(wanted->process);
	path_get(&user->path);
	ihold(user->place.inode);

	/* The breakpoint will go only where the filter leads. Pairs with the acquire in filter_of(). */
	if (capture->filter.selective)
		smp_store_release(&capture->is_filter_fixed, true);
	user->consumer.filter = on_filter;
	user->consumer.handler = wanted->has_trampoline ? on_entry : on_instruction;
	user->consumer.ret_handler = wanted->has_trampoline ? on_return : NULL;
	RCU_INIT_POINTER(user->caller, current);
	err = breakpoint_place(&user->place, &user->consumer);
	RCU_INIT_POINTER(user->caller, NULL);
	if (!err) {
		list_add_tail(&user->site.node, sites);
		return &user->site;
	}

	release_place(user);
	kfree(user);
	/* An instruction that cannot be stepped over or decoded, or a file system that cannot be read so. */
	return ERR_PTR(err == -ENOTSUPP || err == -ENOEXEC || err == -EINVAL || err == -EIO ? -EOPNOTSUPP : err);
}

static struct site *find_or_create_site(struct probe_set *set, const struct wanted_site *wanted)
{
	struct list_head *sites =
		&set->attached[wanted->has_trampoline ? KSTROBE_PROBE_USER_RETURN : KSTROBE_PROBE_USER];
	struct user_site *user;

	list_for_each_entry(user, sites, site.node)
		if (user->place.offset == wanted->place.offset && user->place.inode == wanted->place.inode &&
		    user->place.semaphore == wanted->place.semaphore && user->process == wanted->process)
			return &user->site;
	return create_site(set, sites, wanted);
}

static struct pid *get_process(u32 number, struct pid_namespace *namespace)
{
	struct task_struct *task;
	struct pid *process;

	rcu_read_lock();
	task = pid_task(find_pid_ns(number, namespace), PIDTYPE_PID);
	process = task ? get_task_pid(task, PIDTYPE_TGID) : NULL;
	rcu_read_unlock();
	return process;
}

static struct site *attach_to_file(struct probe_set *set, const struct kstrobe_probe *request, const struct file *file)
{
	struct wanted_site wanted = {
		.path = &file->f_path,
		/* On an overlay, it is the file beneath that is mapped. */
		.place = { d_real_inode(file->f_path.dentry), request->offset, request->semaphore },
		.has_trampoline =
			request->type == KSTROBE_PROBE_USER_RETURN && !(request->flags & KSTROBE_PROBE_BY_EXITS),
	};
	struct site *site;

	/* The kernel reads the instruction while no process can fork, and a user's server may never answer. */
	if (wanted.place.inode->i_sb->s_magic == FUSE_SUPER_MAGIC)
		return ERR_PTR(-EOPNOTSUPP);
	if (request->pid) {
		wanted.process = get_process(request->pid, set->source->capture->pid_namespace);
		if (!wanted.process)
			return ERR_PTR(-ESRCH);
	}
	site = find_or_create_site(set, &wanted);
	put_pid(wanted.process);
	return site;
}

static struct site *user_attach(struct probe_set *set, const struct kstrobe_probe *request)
{
	struct file *file = fget(request->fd);
	struct site *site = ERR_PTR(-EBADF);

	if (!file)
		return site;
	if ((file->f_mode & FMODE_READ) && d_is_reg(file->f_path.dentry))
		site = attach_to_file(set, request, file);
	fput(file);
	return site;
}

static struct site *user_attach_exit(struct site *entry, const struct kstrobe_exit *request)
{
	const struct user_site *user = container_of(entry, struct user_site, site);
	const struct wanted_site wanted = {
		.path = &user->path,
		.place = { user->place.inode, request->offset },
		.process = user->process,
		.has_trampoline = request->type == KSTROBE_EXIT_CALLEE,
	};

	return find_or_create_site(entry->set, &wanted);
}

static void user_detach(struct list_head *sites)
{
	struct user_site *user;

	list_for_each_entry(user, sites, site.node)
		breakpoint_remove(&user->place, &user->consumer);
	uprobe_unregister_sync();
	list_for_each_entry(user, sites, site.node)
		release_place(user);
}

const struct site_operations user_site_operations = {
	.attach = user_attach,
	.attach_exit = user_attach_exit,
	.detach = user_detach,
};
#else
const struct site_operations user_site_operations;
#endif
