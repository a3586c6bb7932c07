// SPDX-License-Identifier: GPL-2.0
/* A capture's probes: adding them, starting them, and taking them away. */
#include <linux/nospec.h>
#include <linux/security.h>
#include <linux/slab.h>

#include "probe_hit.h"
#include "probe_sums.h"
#include "sample.h"

static const struct site_operations *const site_operations[PROBE_TYPES] = {
	[KSTROBE_PROBE_TRACEPOINT] = &tracepoint_site_operations, [KSTROBE_PROBE_KERNEL] = &kernel_site_operations,
	[KSTROBE_PROBE_KERNEL_RETURN] = &return_site_operations,  [KSTROBE_PROBE_USER] = &user_site_operations,
	[KSTROBE_PROBE_USER_RETURN] = &user_site_operations,
};

#define for_each_type(type) for (unsigned int type = KSTROBE_PROBE_TRACEPOINT; type < PROBE_TYPES; type++)

static bool any_fetch(const struct kstrobe_probe *request, u8 flag)
{
	for (unsigned int i = 0; i < request->fetch_count; i++)
		if (request->fetches[i].flags & flag)
			return true;
	return false;
}

/* The file may have changed hands since it was opened, and lockdown may have begun. */
static bool is_permitted(const struct kstrobe_probe *request)
{
	if (!capable(CAP_SYS_ADMIN) || security_locked_down(LOCKDOWN_PERF))
		return false;
	if (request->symbol[0] && security_locked_down(LOCKDOWN_KPROBES))
		return false;
	return !any_fetch(request, KSTROBE_FETCH_KERNEL) || !security_locked_down(LOCKDOWN_BPF_READ_KERNEL);
}

static void probe_destroy(struct probe *probe)
{
	free_percpu(probe->cpus);
	kfree(probe);
}

static struct probe *probe_create(struct probe_set *set, const struct kstrobe_probe *request)
{
	struct probe *probe = kzalloc(sizeof(*probe), GFP_KERNEL_ACCOUNT);

	if (!probe)
		return NULL;
	probe->request = *request;
	probe->source = set->source;
	probe->index = set->count;
	probe->ignored_tgid = request->flags & KSTROBE_PROBE_NOT_OWN ? current->tgid : -1;
	probe->is_return = request->type == KSTROBE_PROBE_KERNEL_RETURN || request->type == KSTROBE_PROBE_USER_RETURN;
	probe->needs_trampoline = !(request->flags & KSTROBE_PROBE_BY_EXITS);
	probe->saves = any_fetch(request, KSTROBE_FETCH_SAVE);
	for (unsigned int i = 0; i < request->test_count; i++)
		probe->tests_of[request->tests[i].fetch] |= BIT(i);

	probe->cpus = alloc_percpu_gfp(struct probe_cpu, GFP_KERNEL_ACCOUNT);
	if (probe->cpus)
		return probe;
	kfree(probe);
	return NULL;
}

static int place(struct probe_set *set, struct probe *probe)
{
	const struct kstrobe_probe *request = &probe->request;
	bool notes_calls = request->type == KSTROBE_PROBE_USER_RETURN && (request->flags & KSTROBE_PROBE_PAIR);
	int err = probe->saves || notes_calls ? thread_table_init(&set->threads) : 0;
	struct probe **last;

	if (err)
		return err;
	probe->site = site_operations[request->type]->attach(set, request);
	if (IS_ERR(probe->site))
		return PTR_ERR(probe->site);

	for (last = &probe->site->probes; *last;)
		last = &(*last)->next;
	*last = probe;
	set->sums |= !!(request->flags & KSTROBE_PROBE_SUM);
	set->probes[set->count++] = probe;
	return 0;
}

int probe_add(struct capture *capture, const struct kstrobe_probe *request)
{
	struct probe_set *set = capture->probes;
	struct probe *probe;
	int err;

	if (capture->state != CAPTURE_NEW)
		return -EBUSY;
	if (!set || request->source != set->source->index)
		return -EINVAL;
	if (!is_permitted(request))
		return -EPERM;
	if (!site_operations[request->type]->attach)
		return -EOPNOTSUPP;
	if (set->count == KSTROBE_MAX_PROBES)
		return -ENOSPC;

	probe = probe_create(set, request);
	if (!probe)
		return -ENOMEM;
	err = place(set, probe);
	if (!err)
		return probe->index;
	probe_destroy(probe);
	return err;
}

static int place_exit(struct probe_exit *exit, const struct kstrobe_exit *request)
{
	struct site *site = site_operations[exit->probe->request.type]->attach_exit(exit->probe->site, request);
	struct probe_exit **last;

	if (IS_ERR(site))
		return PTR_ERR(site);
	for (last = &site->exits; *last; last = &(*last)->next)
		if ((*last)->probe == exit->probe && (*last)->type == exit->type)
			return -EEXIST;
	*last = exit;
	site->set->exit_count++;
	/* The kernel runs this exit's handler before the entry's, so it would find no call to count as missed. */
	if (exit->type == KSTROBE_EXIT_CALLEE && request->offset == exit->probe->request.offset)
		exit->probe->needs_trampoline = true;
	return 0;
}

int probe_add_exit(struct capture *capture, const struct kstrobe_exit *request)
{
	struct probe_set *set = capture->probes;
	struct probe_exit *exit;
	struct probe *probe;
	int err;

	if (capture->state != CAPTURE_NEW)
		return -EBUSY;
	if (!set || request->probe >= set->count)
		return -EINVAL;
	probe = set->probes[array_index_nospec(request->probe, KSTROBE_MAX_PROBES)];
	if (!(probe->request.flags & KSTROBE_PROBE_BY_EXITS))
		return -EINVAL;
	if (!is_permitted(&probe->request))
		return -EPERM;
	if (set->exit_count == KSTROBE_MAX_EXITS)
		return -ENOSPC;

	exit = kmalloc(sizeof(*exit), GFP_KERNEL_ACCOUNT);
	if (!exit)
		return -ENOMEM;
	*exit = (struct probe_exit){ .probe = probe, .type = request->type };
	err = place_exit(exit, request);
	if (err)
		kfree(exit);
	return err;
}

int probe_stats(struct capture *capture, struct kstrobe_probe_stats *stats)
{
	const struct probe_set *set = capture->probes;
	const struct site_operations *operations;
	const struct probe *probe;
	int cpu;

	if (!set || stats->probe >= set->count)
		return -EINVAL;
	probe = set->probes[array_index_nospec(stats->probe, KSTROBE_MAX_PROBES)];
	operations = site_operations[probe->request.type];

	*stats = (struct kstrobe_probe_stats){
		.size = stats->size,
		.probe = probe->index,
		.flags = READ_ONCE(probe->is_detached) ? KSTROBE_PROBE_DETACHED : 0,
		.missed = operations->missed ? operations->missed(probe->site) : 0,
	};
	if (probe->site->was_obscured)
		stats->flags |= KSTROBE_PROBE_OBSCURED;
	for_each_possible_cpu(cpu) {
		stats->hits += READ_ONCE(per_cpu_ptr(probe->cpus, cpu)->hits);
		stats->missed += READ_ONCE(per_cpu_ptr(probe->cpus, cpu)->missed);
	}
	return 0;
}

static bool is_in_use(const struct site *site)
{
	const struct probe_exit *exit;
	const struct probe *probe;

	for_each_probe(probe, site)
		if (!READ_ONCE(probe->is_detached))
			return true;
	for_each_exit(exit, site)
		if (!READ_ONCE(exit->probe->is_detached))
			return true;
	return false;
}

static void detach_sites(struct probe_set *set, bool all)
{
	for_each_type(type) {
		struct site *site, *next;
		LIST_HEAD(leaving);

		list_for_each_entry_safe(site, next, &set->attached[type], node)
			if (all || !is_in_use(site))
				list_move_tail(&site->node, &leaving);
		if (!list_empty(&leaving))
			site_operations[type]->detach(&leaving);
		list_splice(&leaving, &set->detached);
	}
}

static void on_too_fast(struct irq_work *work)
{
	capture_schedule_repair(container_of(work, struct probe_set, too_fast)->source->capture);
}

static int probe_init(struct source *source)
{
	struct probe_set *set;

	if (source->capture->probes)
		return -ENOSPC;
	set = kvzalloc(sizeof(*set), GFP_KERNEL_ACCOUNT);
	if (!set)
		return -ENOMEM;

	set->source = source;
	set->too_fast = IRQ_WORK_INIT_HARD(on_too_fast);
	INIT_LIST_HEAD(&set->detached);
	for_each_type(type)
		INIT_LIST_HEAD(&set->attached[type]);
	source->section_bytes = sizeof(struct probe_record);
	source->capture->probes = set;
	return 0;
}

static int probe_allocate_cpu(struct sampler *sampler, gfp_t gfp, int node)
{
	if (sampler->source->capture->probes->sums && !sampler->probe.sums) {
		sampler->probe.sums = kvzalloc_node(sizeof(*sampler->probe.sums), gfp, node);
		if (!sampler->probe.sums)
			return -ENOMEM;
	}
	sampler->probe.record = sampler->probe.record ?: kvzalloc_node(sizeof(*sampler->probe.record), gfp, node);
	return sampler->probe.record ? 0 : -ENOMEM;
}

static int probe_start(struct source *source)
{
	struct probe_set *set = source->capture->probes;
	struct site *site;

	for_each_type(type) {
		list_for_each_entry(site, &set->attached[type], node) {
			int err = site_operations[type]->start ? site_operations[type]->start(site) : 0;

			if (err)
				return err;
		}
	}

	/* All begin at one moment. Pairs with the acquire in site_is_running(). */
	smp_store_release(&set->is_running, true);
	return 0;
}

static void probe_repair(struct source *source)
{
	struct probe_set *set = source->capture->probes;
	struct site *site;

	detach_sites(set, false);
	for_each_type(type) {
		if (site_operations[type]->repair)
			list_for_each_entry(site, &set->attached[type], node)
				site_operations[type]->repair(site);
	}
}

static bool probe_flush_cpu(struct sampler *sampler)
{
	return hit_flush(sampler, true);
}

static void probe_stop_cpu(struct sampler *sampler)
{
	hit_flush(sampler, false);
}

void probe_detach_all(struct capture *capture)
{
	struct probe_set *set = capture->probes;

	if (!set)
		return;
	WRITE_ONCE(set->is_running, false);
	detach_sites(set, true);
	irq_work_sync(&set->too_fast);
	thread_table_deinit(&set->threads);
}

static void probe_stop(struct source *source)
{
	probe_detach_all(source->capture);
}

static void site_destroy(struct site *site)
{
	while (site->exits) {
		struct probe_exit *exit = site->exits;

		site->exits = exit->next;
		kfree(exit);
	}
	kfree(site);
}

static void probe_deinit(struct source *source)
{
	struct probe_set *set = source->capture->probes;
	struct site *site, *next;
	int cpu;

	list_for_each_entry_safe(site, next, &set->detached, node)
		site_destroy(site);
	for (u32 i = 0; i < set->count; i++)
		probe_destroy(set->probes[i]);
	for_each_possible_cpu(cpu) {
		kvfree(per_cpu_ptr(source->samplers, cpu)->probe.record);
		kvfree(per_cpu_ptr(source->samplers, cpu)->probe.sums);
	}
	kvfree(set);
}

const struct source_operations probe_operations = {
	.init = probe_init,
	.start = probe_start,
	.repair = probe_repair,
	.flush_cpu = probe_flush_cpu,
	.stop = probe_stop,
	.deinit = probe_deinit,
	.allocate_cpu = probe_allocate_cpu,
	.stop_cpu = probe_stop_cpu,
};
