// SPDX-License-Identifier: GPL-2.0
/* Uprobes: instructions in a file, and returns from its functions. Their handlers run in the thread, and may sleep. */
#include <linux/file.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "arch/arch.h"
#include "probe_hit.h"
#include "stack_repair.h"
#include "user_page.h"

#ifdef CONFIG_UPROBES
#include "compat/uprobes.h"

/* For one probe at one hit. A list has this many strings, and one more page. */
#define MAX_FAULTS (KSTROBE_MAX_STRINGS + 1)

struct user_site {
	struct site site;
	struct uprobe_consumer consumer;
	struct uprobe_place place;
	struct path path;    /* which keeps the inode's file system */
	struct pid *process; /* or NULL */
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

/* The filter knows tasks. Without the memory controller, only the current one's memory can be told. */
static bool owner_may_pass(const struct filter *filter, const struct mm_struct *memory)
{
	const struct task_struct *owner = NULL;
	bool may_pass;

	rcu_read_lock();
#ifdef CONFIG_MEMCG
	owner = rcu_dereference(memory->owner);
#endif
	if (memory == current->mm)
		owner = current;
	/* The filter hears of a fork only when it is nearly done. So the state must be read first. */
	may_pass = !owner || smp_load_acquire(&owner->__state) == TASK_NEW || filter_may_pass(filter, owner);
	rcu_read_unlock();
	return may_pass;
}

/* NULL while it may still change. */
static const struct filter *filter_of(const struct user_site *user)
{
	const struct capture *capture = user->site.set->source->capture;

	/* Pairs with the release in user_attach(). */
	return site_is_running(&user->site) || smp_load_acquire(&capture->is_filter_fixed) ? &capture->filter : NULL;
}

static bool wants_breakpoint(const struct user_site *user, const struct mm_struct *memory)
{
	const struct filter *filter = filter_of(user);

	if (user->process)
		return has_memory(user->process, memory);
	return !filter || owner_may_pass(filter, memory);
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

/* What a handler returns. Asking for removal also keeps the kernel from replacing the call's return address. */
static int verdict(const struct user_site *user, bool was_ours)
{
	if (is_filtered_out(user))
		return UPROBE_HANDLER_REMOVE;
	if (was_ours)
		return 0;
	return UPROBE_REMOVAL_ASKS_FILTER || !wants_breakpoint(user, current->mm) ? UPROBE_HANDLER_REMOVE : 0;
}

/* Returns whether the hit must be repeated. */
static bool read_in_page(struct hit *hit, unsigned int *faults)
{
	if (likely(!hit->faulted))
		return false;
	/* A number may straddle two pages. */
	if (!user_page_read_in(hit->absent) || !user_page_read_in(hit->absent_last))
		hit->may_fault &= ~hit->faulted;
	if (++*faults == MAX_FAULTS)
		hit->may_fault = 0;
	hit->faulted = 0;
	return true;
}

static void run_probe(struct probe *probe, struct hit *hit)
{
	unsigned int faults = 0;

	hit->may_fault = U16_MAX;
	do
		hit_probe(probe, hit);
	while (read_in_page(hit, &faults));
}

static int on_instruction(struct uprobe_consumer *consumer, struct pt_regs *regs UPROBE_HANDLER_TAIL)
{
	struct hit hit = { .regs = regs, .address = instruction_pointer(regs), .is_at_entry = true };
	struct user_site *user = site_of(consumer);
	struct probe *probe;

	if (!is_ours(user))
		return verdict(user, false);
	for_each_probe(probe, &user->site)
		run_probe(probe, &hit);
	return verdict(user, true);
}

static struct open_calls *claim_open_calls(struct thread_table *table)
{
	struct thread_row *row = thread_table_find(table, current);
	unsigned long flags;

	if (unlikely(!row)) {
		local_irq_save(flags);
		row = thread_table_claim(table);
		local_irq_restore(flags);
	}
	if (!row)
		return NULL;
	if (unlikely(!row->open))
		row->open = kzalloc(sizeof(*row->open), GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN);
	return row->open;
}

static void note_entry(struct probe *probe, struct hit *hit)
{
	struct open_call call = { .probe = probe, .sp = user_stack_pointer(hit->regs) };
	struct open_calls *open;
	unsigned int faults = 0;
	bool is_wanted, is_chained;

	hit->may_fault = U16_MAX;
	do
		is_wanted = hit_entry(probe, hit, &call.call);
	while (read_in_page(hit, &faults));
	if (!is_wanted)
		return;

	/* The kernel will not probe this return. */
	if (unlikely(current->utask->depth >= MAX_URETPROBE_DEPTH)) {
		hit_miss(probe);
		return;
	}
	if (!(probe->request.flags & KSTROBE_PROBE_PAIR))
		return;

	open = claim_open_calls(&probe->site->set->threads);
	is_chained = open && open_calls_reach(open, call.sp) && stack_may_be_trampoline(stack_read_caller(hit->regs));
	if (!open || !open_calls_push(open, &call, is_chained))
		hit_miss(probe);
}

static int on_entry(struct uprobe_consumer *consumer, struct pt_regs *regs UPROBE_HANDLER_TAIL)
{
	struct hit hit = { .regs = regs, .address = instruction_pointer(regs) };
	struct user_site *user = site_of(consumer);
	struct probe *probe;

	if (!is_ours(user))
		return verdict(user, false);
	for_each_probe(probe, &user->site)
		note_entry(probe, &hit);
	return verdict(user, true);
}

static bool find_entry(const struct probe *probe, struct pt_regs *regs, struct call *call)
{
	const struct thread_row *row = thread_table_find(&probe->site->set->threads, current);
	unsigned long entry_sp = user_stack_pointer(regs) - (ARCH_LINK_REGISTER ? 0 : arch_user_word_bytes(regs));

	return row && row->open && open_calls_pop(row->open, probe, entry_sp, call);
}

static int on_return(struct uprobe_consumer *consumer, unsigned long function, struct pt_regs *regs UPROBE_HANDLER_TAIL)
{
	struct user_site *user = site_of(consumer);
	struct call call;
	struct hit hit = { .regs = regs, .address = function, .call = &call };
	struct probe *probe;

	if (!is_ours(user))
		return 0;
	for_each_probe(probe, &user->site)
		if (!(probe->request.flags & KSTROBE_PROBE_PAIR) || find_entry(probe, regs, &call))
			run_probe(probe, &hit);
	return 0;
}

static void release_place(struct user_site *user)
{
	put_pid(user->process);
	iput(user->place.inode);
	path_put(&user->path);
}

static int hold_place(struct user_site *user, const struct kstrobe_probe *request, struct pid_namespace *namespace)
{
	struct file *file = fget(request->fd);
	struct task_struct *task;
	int err = -EBADF;

	if (!file)
		return err;
	if (!(file->f_mode & FMODE_READ) || !d_is_reg(file->f_path.dentry))
		goto put_file;

	rcu_read_lock();
	task = request->pid ? pid_task(find_pid_ns(request->pid, namespace), PIDTYPE_PID) : NULL;
	user->process = task ? get_task_pid(task, PIDTYPE_TGID) : NULL;
	rcu_read_unlock();
	err = request->pid && !user->process ? -ESRCH : 0;
	if (err)
		goto put_file;

	user->path = file->f_path;
	path_get(&user->path);
	/* On an overlay, it is the file beneath that is mapped. */
	user->place = (struct uprobe_place){ d_real_inode(user->path.dentry), request->offset, request->semaphore };
	ihold(user->place.inode);
put_file:
	fput(file);
	return err;
}

static struct site *find_site(struct list_head *sites, const struct user_site *like)
{
	struct user_site *user;

	list_for_each_entry(user, sites, site.node)
		if (user->place.offset == like->place.offset && user->place.inode == like->place.inode &&
		    user->place.semaphore == like->place.semaphore && user->process == like->process)
			return &user->site;
	return NULL;
}

static struct site *user_attach(struct probe_set *set, const struct kstrobe_probe *request)
{
	struct user_site *user = kzalloc(sizeof(*user), GFP_KERNEL_ACCOUNT);
	bool is_return = request->type == KSTROBE_PROBE_USER_RETURN;
	struct capture *capture = set->source->capture;
	struct site *result;
	int err;

	if (!user)
		return ERR_PTR(-ENOMEM);
	result = ERR_PTR(hold_place(user, request, capture->pid_namespace));
	if (result)
		goto free;
	result = find_site(&set->attached[request->type], user);
	if (result)
		goto release;

	/* The breakpoint will go only where the filter leads. Pairs with the acquire in wants_breakpoint(). */
	if (capture->filter.selective)
		smp_store_release(&capture->is_filter_fixed, true);
	user->site.set = set;
	user->consumer.filter = on_filter;
	user->consumer.handler = is_return ? on_entry : on_instruction;
	user->consumer.ret_handler = is_return ? on_return : NULL;
	err = uprobe_place_register(&user->place, &user->consumer);
	if (!err) {
		site_add(&user->site, request);
		return &user->site;
	}
	/* An instruction that cannot be stepped over or decoded, or a file system that cannot be read so. */
	result = ERR_PTR(err == -ENOTSUPP || err == -ENOEXEC || err == -EINVAL || err == -EIO ? -EOPNOTSUPP : err);

release:
	release_place(user);
free:
	kfree(user);
	return result;
}

static void user_detach(struct list_head *sites)
{
	struct user_site *user;

	list_for_each_entry(user, sites, site.node)
		uprobe_place_unregister(&user->place, &user->consumer);
	uprobe_unregister_sync();
	list_for_each_entry(user, sites, site.node)
		release_place(user);
}

const struct site_operations user_site_operations = { .attach = user_attach, .detach = user_detach };
#else
const struct site_operations user_site_operations;
#endif
