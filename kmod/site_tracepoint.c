// SPDX-License-Identifier: GPL-2.0
/* Tracepoints, through a perf event on each CPU, since only that has their fields as tracefs describes them. */
#include <linux/perf_event.h>
#include <linux/slab.h>
#include <linux/trace_events.h>

#include "arch/arch.h"
#include "probe_hit.h"
#include "sample.h"

#ifdef CONFIG_EVENT_TRACING
struct tracepoint_site {
	struct site site;
	u32 id;
	struct perf_event *anchor; /* never enabled; it holds the tracepoint while the CPUs' events come and go */
	struct {
		struct perf_event *event;
		u32 generation;
	} cpus[];
};

static struct tracepoint_site *tracepoint_of(struct site *site)
{
	return container_of(site, struct tracepoint_site, site);
}

/* Those of syscalls:* come with the registers of user mode. @data is a variable of the function that they call. */
static noinline void hit_from_caller(struct probe *probe, struct hit hit, const struct perf_sample_data *data)
{
	struct pt_regs regs;

	arch_make_caller_regs(&regs, perf_tp_event, data);
	hit.regs = &regs;
	hit_probe(probe, &hit);
}

static void on_event(struct perf_event *event, struct perf_sample_data *data, struct pt_regs *regs)
{
	struct site *site = event->overflow_handler_context;
	struct hit hit = {
		.regs = regs,
		.address = instruction_pointer(regs),
		.fields = data->raw->frag.data,
		.field_bytes = data->raw->frag.size,
	};
	struct probe *probe;

	if (!site_is_running(site))
		return;
	for_each_probe(probe, site) {
		if (unlikely(probe->request.flags & KSTROBE_PROBE_KERNEL_STACK) && user_mode(regs))
			hit_from_caller(probe, hit, data);
		else
			hit_probe(probe, &hit);
	}
}

static struct perf_event *create_event(struct tracepoint_site *tracepoint, unsigned int cpu, bool is_enabled)
{
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = PERF_TYPE_TRACEPOINT,
		.config = tracepoint->id,
		.sample_period = 1,
		/* With _PERIOD, a tracepoint that counts by more than one still calls once, and is never throttled. */
		.sample_type = PERF_SAMPLE_RAW | PERF_SAMPLE_PERIOD,
		.disabled = !is_enabled,
		.pinned = 1,
	};

	return perf_event_create_kernel_counter(&attributes, cpu, NULL, on_event, &tracepoint->site);
}

/* Not the function tracer, nor the probes that are made through tracefs. */
static bool is_static(const struct trace_event_call *call)
{
	return (call->flags & TRACE_EVENT_FL_TRACEPOINT) ||
	       (!(call->flags & TRACE_EVENT_FL_DYNAMIC) && !strcmp(call->class->system, "syscalls"));
}

static int create_anchor(struct tracepoint_site *tracepoint)
{
	struct perf_event *event = ERR_PTR(-ENODEV);
	int cpu;

	/* ENODEV means that the CPU has just gone offline. */
	for_each_online_cpu(cpu)
		if (event == ERR_PTR(-ENODEV))
			event = create_event(tracepoint, cpu, false);
	if (event == ERR_PTR(-EINVAL))
		return -ENOENT;
	/* The kernel refuses those that sampling would itself set off, such as the end of an irq_work. */
	if (IS_ERR(event))
		return event == ERR_PTR(-EPERM) ? -EOPNOTSUPP : PTR_ERR(event);

	if (!is_static(event->tp_event)) {
		perf_event_release_kernel(event);
		return -EOPNOTSUPP;
	}
	tracepoint->anchor = event;
	return 0;
}

static struct site *tracepoint_attach(struct probe_set *set, const struct kstrobe_probe *request)
{
	struct tracepoint_site *tracepoint;
	int err;

	list_for_each_entry(tracepoint, &set->attached[request->type], site.node)
		if (tracepoint->id == request->tracepoint)
			return &tracepoint->site;

	tracepoint = kzalloc(struct_size(tracepoint, cpus, nr_cpu_ids), GFP_KERNEL_ACCOUNT);
	if (!tracepoint)
		return ERR_PTR(-ENOMEM);
	tracepoint->site.set = set;
	tracepoint->id = request->tracepoint;
	err = create_anchor(tracepoint);
	if (err) {
		kfree(tracepoint);
		return ERR_PTR(err);
	}
	site_add(&tracepoint->site, request);
	return &tracepoint->site;
}

static void release_event(struct tracepoint_site *tracepoint, unsigned int cpu)
{
	if (tracepoint->cpus[cpu].event)
		perf_event_release_kernel(tracepoint->cpus[cpu].event);
	tracepoint->cpus[cpu].event = NULL;
}

/* Going offline ends a CPU's event for good. Returns 1 if the CPU is online and had none that works. */
static int arm_cpu(struct tracepoint_site *tracepoint, unsigned int cpu)
{
	const struct capture_cpu *state = &tracepoint->site.set->source->capture->cpus[cpu];
	struct perf_event *event;
	u32 generation;

	/* Pairs with the release in cpu_comes_online(). */
	if (!smp_load_acquire(&state->online))
		return 0;
	generation = READ_ONCE(state->generation);
	if (tracepoint->cpus[cpu].event && tracepoint->cpus[cpu].generation == generation)
		return 0;

	release_event(tracepoint, cpu);
	event = create_event(tracepoint, cpu, true);
	if (IS_ERR(event))
		return READ_ONCE(state->online) ? PTR_ERR(event) : 0;
	tracepoint->cpus[cpu].event = event;
	tracepoint->cpus[cpu].generation = generation;
	return 1;
}

/* The kernel drops a hit for all perf events if anyone's BPF program on the tracepoint returns 0. */
static void look_for_bpf(struct site *site)
{
	site->was_obscured |= bpf_prog_array_valid(tracepoint_of(site)->anchor->tp_event);
}

static int tracepoint_start(struct site *site)
{
	int cpu, result;

	look_for_bpf(site);
	for_each_possible_cpu(cpu) {
		result = arm_cpu(tracepoint_of(site), cpu);
		if (result < 0)
			return result;
	}
	return 0;
}

/* The CPU has run for a while without its event. No handler writes to this tally. */
static void count_gap(const struct site *site, unsigned int cpu)
{
	sample_count(&per_cpu_ptr(site->set->source->samplers, cpu)->lost[KSTROBE_LOSS_NO_PMU], 0);
}

static void tracepoint_repair(struct site *site)
{
	int cpu;

	look_for_bpf(site);
	for_each_possible_cpu(cpu)
		if (arm_cpu(tracepoint_of(site), cpu))
			count_gap(site, cpu);
}

static void disarm_cpu(struct tracepoint_site *tracepoint, unsigned int cpu)
{
	const struct capture_cpu *state = &tracepoint->site.set->source->capture->cpus[cpu];

	/* It has come online, and no repair has found it so. */
	if (tracepoint->cpus[cpu].generation != READ_ONCE(state->generation))
		count_gap(&tracepoint->site, cpu);
	release_event(tracepoint, cpu);
}

/* The kernel waits for a grace period at each tracepoint's last event, so all fall silent before the first of those. */
static void tracepoint_detach(struct list_head *sites)
{
	struct tracepoint_site *tracepoint;
	int cpu;

	list_for_each_entry(tracepoint, sites, site.node)
		for_each_possible_cpu(cpu)
			disarm_cpu(tracepoint, cpu);
	list_for_each_entry(tracepoint, sites, site.node)
		perf_event_release_kernel(tracepoint->anchor);
	/* Where others still use the tracepoint, nothing has waited for our handler. It runs with preemption off. */
	synchronize_rcu();
}

const struct site_operations tracepoint_site_operations = {
	.attach = tracepoint_attach,
	.start = tracepoint_start,
	.repair = tracepoint_repair,
	.detach = tracepoint_detach,
};
#else
const struct site_operations tracepoint_site_operations;
#endif
