// SPDX-License-Identifier: GPL-2.0
/* Kprobes: instructions of the kernel, and returns from its functions. Their handlers run in any context. */
#include <linux/kallsyms.h>
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "probe_hit.h"

#ifdef CONFIG_KRETPROBES
/* Of one function, in progress at once. The kernel may give each CPU a pointer for each. */
#define MAX_KERNEL_CALLS 512
/* So many are unregistered with one grace period. */
#define BATCH 64

struct kernel_site {
	struct site site;
	struct kretprobe hooks; /* of which only kp is used, unless it is for returns */
	char symbol[sizeof_field(struct kstrobe_probe, symbol)];
};

static struct kernel_site *kernel_of(const struct site *site)
{
	return container_of(site, struct kernel_site, site);
}

/* Parts of the idle loop can be probed, and there the sample path's RCU does not hold. */
static bool may_run(const struct site *site)
{
	const struct probe *probe;

	if (!site_is_running(site))
		return false;
	if (likely(rcu_is_watching()))
		return true;
	for_each_probe(probe, site)
		hit_miss(probe);
	return false;
}

static int on_instruction(struct kprobe *kprobe, struct pt_regs *regs)
{
	struct kernel_site *kernel = container_of(kprobe, struct kernel_site, hooks.kp);
	struct hit hit = { .regs = regs, .address = (unsigned long)kprobe->addr, .is_at_entry = !kprobe->offset };
	unsigned long resume = instruction_pointer(regs);
	struct probe *probe;

	if (!may_run(&kernel->site))
		return 0;
	/* On x86 it is past the breakpoint, where the rule for unwinding may be another. */
	instruction_pointer_set(regs, hit.address);
	for_each_probe(probe, &kernel->site)
		hit_probe(probe, &hit);
	instruction_pointer_set(regs, resume);
	return 0;
}

/* NULL once the site is being detached. */
static struct kernel_site *site_of_call(struct kretprobe_instance *instance)
{
	struct kretprobe *hooks = get_kretprobe(instance);

	return hooks ? container_of(hooks, struct kernel_site, hooks) : NULL;
}

/* Returns 0 if the return is to be probed. */
static int on_entry(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct kernel_site *kernel = site_of_call(instance);
	struct hit hit = { .regs = regs };

	if (!kernel || !may_run(&kernel->site))
		return 1;
	hit.address = (unsigned long)kernel->hooks.kp.addr;
	return !hit_entry(kernel->site.probes, &hit, (struct call *)instance->data);
}

static int on_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct kernel_site *kernel = site_of_call(instance);
	struct hit hit = { .regs = regs, .call = (const struct call *)instance->data };

	if (!kernel || !may_run(&kernel->site))
		return 0;
	hit.address = (unsigned long)kernel->hooks.kp.addr;
	hit_probe(kernel->site.probes, &hit);
	return 0;
}

static struct kernel_site *site_create(struct probe_set *set, const struct kstrobe_probe *request)
{
	struct kernel_site *kernel = kzalloc(sizeof(*kernel), GFP_KERNEL_ACCOUNT);

	if (!kernel)
		return NULL;
	kernel->site.set = set;
	strscpy(kernel->symbol, request->symbol, sizeof(kernel->symbol));
	kernel->hooks.kp.symbol_name = kernel->symbol;
	kernel->hooks.kp.offset = request->offset;
	kernel->hooks.kp.flags = KPROBE_FLAG_DISABLED;
	return kernel;
}

/* The kernel takes any offset, also one that leads into another function. */
static noinline bool is_within_symbol(const struct kprobe *kprobe)
{
	char text[KSYM_SYMBOL_LEN];
	unsigned long offset;

	sprint_symbol(text, (unsigned long)kprobe->addr);
	return sscanf(strchrnul(text, '+'), "+%lx", &offset) == 1 && offset >= kprobe->offset;
}

/* A probe is handled by functions that are kept from the function tracer. Only some kernels show which. */
static bool is_traceable(struct kprobe *kprobe)
{
	struct kprobe entry = { .symbol_name = kprobe->symbol_name, .flags = KPROBE_FLAG_DISABLED };
	bool result;

	if (!IS_ENABLED(CONFIG_KPROBES_ON_FTRACE) || kprobe_ftrace(kprobe))
		return true;
	if (!kprobe->offset || register_kprobe(&entry))
		return false;
	result = kprobe_ftrace(&entry);
	unregister_kprobe(&entry);
	return result;
}

static bool is_safe(struct kprobe *kprobe)
{
	return !within_module((unsigned long)kprobe->addr, THIS_MODULE) &&
	       (!kprobe->offset || is_within_symbol(kprobe)) && is_traceable(kprobe);
}

/* @err is that of registering. */
static struct site *settle(struct kernel_site *kernel, const struct kstrobe_probe *request, int err)
{
	if (!err && is_safe(&kernel->hooks.kp)) {
		site_add(&kernel->site, request);
		return &kernel->site;
	}

	if (!err && kernel->hooks.handler)
		unregister_kretprobe(&kernel->hooks);
	else if (!err)
		unregister_kprobe(&kernel->hooks.kp);
	kfree(kernel);
	return ERR_PTR(err == -ENOENT || err == -ENOMEM ? err : -EOPNOTSUPP);
}

static struct site *instruction_attach(struct probe_set *set, const struct kstrobe_probe *request)
{
	struct kernel_site *kernel;

	list_for_each_entry(kernel, &set->attached[request->type], site.node)
		if (kernel->hooks.kp.offset == request->offset && !strcmp(kernel->symbol, request->symbol))
			return &kernel->site;

	kernel = site_create(set, request);
	if (!kernel)
		return ERR_PTR(-ENOMEM);
	kernel->hooks.kp.pre_handler = on_instruction;
	return settle(kernel, request, register_kprobe(&kernel->hooks.kp));
}

/*
 * Each probe has a site of its own, in whose instances it notes calls. The kernel enters the newest first, and so
 * returns through them in the order in which they were added.
 */
static struct site *return_attach(struct probe_set *set, const struct kstrobe_probe *request)
{
	struct kernel_site *kernel = site_create(set, request);

	if (!kernel)
		return ERR_PTR(-ENOMEM);
	kernel->hooks.entry_handler = on_entry;
	kernel->hooks.handler = on_return;
	kernel->hooks.data_size = request->flags & KSTROBE_PROBE_PAIR ? sizeof(struct call) : 0;
	kernel->hooks.maxactive = MAX_KERNEL_CALLS;
	return settle(kernel, request, register_kretprobe(&kernel->hooks));
}

static int kernel_start(struct site *site)
{
	return enable_kprobe(&kernel_of(site)->hooks.kp);
}

static void kernel_detach(struct list_head *sites)
{
	union {
		struct kprobe *instructions[BATCH];
		struct kretprobe *returns[BATCH];
	} batch;
	struct kernel_site *kernel;
	int count = 0;

	list_for_each_entry(kernel, sites, site.node) {
		if (kernel->hooks.handler)
			batch.returns[count++] = &kernel->hooks;
		else
			batch.instructions[count++] = &kernel->hooks.kp;
		if (count < BATCH && !list_is_last(&kernel->site.node, sites))
			continue;

		if (kernel->hooks.handler)
			unregister_kretprobes(batch.returns, count);
		else
			unregister_kprobes(batch.instructions, count);
		count = 0;
	}
}

static u64 kernel_missed(const struct site *site)
{
	const struct kretprobe *hooks = &kernel_of(site)->hooks;

	return READ_ONCE(hooks->kp.nmissed) + (unsigned int)READ_ONCE(hooks->nmissed);
}

const struct site_operations kernel_site_operations = {
	.attach = instruction_attach,
	.start = kernel_start,
	.detach = kernel_detach,
	.missed = kernel_missed,
};

const struct site_operations return_site_operations = {
	.attach = return_attach,
	.start = kernel_start,
	.detach = kernel_detach,
	.missed = kernel_missed,
};
#else
const struct site_operations kernel_site_operations, return_site_operations;
#endif
