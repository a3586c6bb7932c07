// SPDX-License-Identifier: GPL-2.0
#include <linux/cpuhotplug.h>
#include <linux/nospec.h>
#include <linux/suspend.h>

#include "hotplug.h"
#include "sample.h"

static enum cpuhp_state hotplug_state;

static int prepare_cpu(struct capture *capture, unsigned int cpu)
{
	struct ring *ring = capture->cpus[cpu].ring;
	struct source *source;
	int err;

	if (!ring) {
		ring = ring_create(capture->ring_bytes, cpu_to_node(cpu), &capture->wakeup);
		if (!ring)
			return -ENOMEM;
		/* mmap and poll must see a whole ring. Pairs with the acquire in capture_ring(). */
		smp_store_release(&capture->cpus[cpu].ring, ring);
	}

	for_each_source(source, capture) {
		err = source_prepare_cpu(source, cpu, ring);
		if (err)
			return err;
	}
	return 0;
}

static int cpu_comes_online(unsigned int cpu, struct hlist_node *node)
{
	struct capture *capture = container_of(node, struct capture, hotplug_node);
	struct capture_cpu *state = &capture->cpus[cpu];
	struct source *source;

	/* An error would keep the CPU offline, and the host needs it more than we do. */
	if (prepare_cpu(capture, cpu)) {
		for_each_source(source, capture)
			sample_count(&per_cpu_ptr(source->samplers, cpu)->lost[KSTROBE_LOSS_NO_MEMORY], 0);
		return 0;
	}

	for_each_source(source, capture)
		source_start_cpu(source, cpu);
	WRITE_ONCE(state->generation, state->generation + 1);
	/* Pairs with the acquire in source_counter.c, which needs the samplers and the generation. */
	smp_store_release(&state->online, true);

	/* Creating a counter here could deadlock on the hotplug lock. */
	capture_schedule_repair(capture);
	/* A reader that sees the flag must see the state. Pairs with the barrier in hotplug_cpu_state(). */
	smp_store_release(&capture->cpus_changed, true);
	wake_up_all(&capture->readers);
	return 0;
}

static int cpu_goes_offline(unsigned int cpu, struct hlist_node *node)
{
	struct capture *capture = container_of(node, struct capture, hotplug_node);
	struct source *source;

	if (!capture->cpus[cpu].online)
		return 0;
	WRITE_ONCE(capture->cpus[cpu].online, false);
	for_each_source(source, capture)
		source_stop_cpu(source, cpu);
	return 0;
}

/* The boot CPU stays online through a suspend, but its PMU forgets what it was counting. */
static int on_power_event(struct notifier_block *notifier, unsigned long event, void *unused)
{
	struct capture *capture = container_of(notifier, struct capture, power_notifier);

	if (event == PM_POST_SUSPEND || event == PM_POST_HIBERNATION) {
		WRITE_ONCE(capture->resumes, capture->resumes + 1);
		capture_schedule_repair(capture);
	}
	return NOTIFY_DONE;
}

int hotplug_attach(struct capture *capture)
{
	int cpu, err;

	/* Here the memory is charged to the caller, and no hotplug waits for it. */
	for_each_online_cpu(cpu) {
		err = prepare_cpu(capture, cpu);
		if (err)
			return err;
	}

	capture->power_notifier.notifier_call = on_power_event;
	err = register_pm_notifier(&capture->power_notifier);
	if (err)
		return err;
	err = cpuhp_state_add_instance(hotplug_state, &capture->hotplug_node);
	if (err)
		unregister_pm_notifier(&capture->power_notifier);
	return err;
}

void hotplug_detach(struct capture *capture)
{
	cpuhp_state_remove_instance(hotplug_state, &capture->hotplug_node);
	unregister_pm_notifier(&capture->power_notifier);
}

int hotplug_cpu_state(struct capture *capture, struct kstrobe_cpu_state *state)
{
	const struct capture_cpu *cpu;

	if (state->cpu >= nr_cpu_ids)
		return -EINVAL;
	cpu = &capture->cpus[array_index_nospec(state->cpu, nr_cpu_ids)];

	/* A change that the reads below miss must leave the flag set. */
	smp_store_mb(capture->cpus_changed, false);
	state->generation = READ_ONCE(cpu->generation);
	state->flags = READ_ONCE(cpu->online) ? KSTROBE_CPU_ONLINE : 0;
	if (capture_ring(capture, state->cpu))
		state->flags |= KSTROBE_CPU_HAS_RING;
	return 0;
}

int hotplug_init(void)
{
	int state = cpuhp_setup_state_multi(CPUHP_AP_ONLINE_DYN, "kstrobe:online", cpu_comes_online, cpu_goes_offline);

	if (state < 0)
		return state;
	hotplug_state = state;
	return 0;
}

void hotplug_deinit(void)
{
	cpuhp_remove_multi_state(hotplug_state);
}
