// SPDX-License-Identifier: GPL-2.0
#include <linux/hash.h>
#include <linux/pid_namespace.h>
#include <linux/sched/task_stack.h>

#include "arch/arch.h"
#include "sample.h"
#include "stack_copy.h"
#include "stack_user.h"

void sample_describe_task(const struct capture *capture, struct task_struct *task, struct kstrobe_task *description)
{
	if (likely(capture->pid_namespace == &init_pid_ns)) {
		description->pid = task->tgid;
		description->tid = task->pid;
	} else {
		description->pid = task_tgid_nr_ns(task, capture->pid_namespace);
		description->tid = task_pid_nr_ns(task, capture->pid_namespace);
	}

	/* With no lock, a rename can tear the name, but it stays a string. */
	memcpy(description->name, task->comm, sizeof(description->name));
	description->name[sizeof(description->name) - 1] = '\0';
}

/* Not for a task that is exiting, whose leader may be gone. */
static u32 current_image_id(void)
{
	return hash_64(current->group_leader->start_time + current->self_exec_id, 32) ?: 1;
}

static void add_kernel_stack(const struct source *source, struct kstrobe_sample *sample, struct pt_regs *regs)
{
	struct stack stack = { .frames = (u64 *)(sample + 1), .limit = KSTROBE_MAX_KERNEL_FRAMES };

	/* A counter of user mode can overflow so late that its interrupt lands in the kernel. */
	if (!(regs && user_mode(regs)) && !(source->request.flags & KSTROBE_SOURCE_EXCLUDE_KERNEL))
		arch_walk_kernel_stack(regs, &stack);
	sample->kernel_frames = stack.count;
	sample->flags = stack.flags;
}

/* Returns the end of its section, if it has one. */
static void *add_python_stack(struct sampler *sampler, const struct kstrobe_sample *sample, void *end)
{
	const struct capture *capture = sampler->source->capture;
	const struct kstrobe_python *python = python_table_find(&capture->pythons, sample);

	if (!python || arch_user_word_bytes(sampler->user_regs) != sizeof(u64))
		return end;
	python_codes_begin(sampler->python_codes, sample);
	end = python_stack_walk(python, sampler->user_regs, sampler->python_codes, end, capture->user_frames);
	python_codes_describe(sampler->python_codes, &python->layout, &sample->record, sampler->ring);
	return end;
}

/* Returns the end of the frames, and of the section that may follow them. */
static void *add_user_stack(struct sampler *sampler, struct kstrobe_sample *sample, struct stack_copy *copy)
{
	const struct capture *capture = sampler->source->capture;
	struct stack stack = { .frames = (u64 *)(sample + 1) + sample->kernel_frames, .limit = capture->user_frames };

	stack_user_walk(sampler->user_regs, &stack);
	sample->user_frames = stack.count;
	sample->flags |= stack.flags;
	sample->image_id = current_image_id();
	program_track(&sampler->programs, sample, capture->seed);
	if (!capture->copies_stacks)
		return stack.frames + stack.count;

	stack_copy_plan(copy, sampler->user_regs, &stack);
	return add_python_stack(sampler, sample, stack.frames + stack.count);
}

/* Returns the end of the kernel's frames. */
static void *omit_user_stack(struct kstrobe_sample *sample, u32 flags)
{
	sample->user_frames = 0;
	sample->flags |= flags;
	sample->image_id = 0;
	sample->program_id = 0;
	sample->origin_id = 0;
	return (u64 *)(sample + 1) + sample->kernel_frames;
}

static void write_record(struct sampler *sampler, const struct kstrobe_sample *sample, const struct stack_copy *copy)
{
	u32 front_bytes = sample->record.size - copy->bytes;
	unsigned int cause;
	void *room = ring_reserve(sampler->ring, sample->record.size, &cause);

	if (unlikely(!room)) {
		sample_count(&sampler->lost[cause], sample->weight);
		return;
	}
	memcpy(room, sample, front_bytes);
	if (copy->bytes)
		stack_copy_write(copy, room + front_bytes);
	ring_commit(sampler->ring);

	sample_count(&sampler->kept, sample->weight);
	if (unlikely(sampler->budget.shift))
		WRITE_ONCE(sampler->throttled, sampler->throttled + 1);
}

bool sample_begin(struct sampler *sampler, struct pt_regs *regs, u64 weight, u64 now_ns)
{
	const struct source *source = sampler->source;
	struct kstrobe_sample *sample = sampler->scratch;

	if (unlikely(sampler->busy)) {
		sample_count(&sampler->lost[KSTROBE_LOSS_NESTED], weight);
		return false;
	}
	WRITE_ONCE(sampler->busy, true);
	barrier();

	sample->record.type = KSTROBE_RECORD_SAMPLE;
	sample->record.source = source->index;
	sample->record.time_ns = now_ns;
	sample->weight = weight;
	sample->cgroup_id = cgroup_id(task_dfl_cgroup(current));
	sample_describe_task(source->capture, current, &sample->task);
	add_kernel_stack(source, sample, regs);
	sampler->user_regs = task_pt_regs(current);
	return true;
}

void sample_finish(struct sampler *sampler, bool same_task, const struct kstrobe_section *section)
{
	struct kstrobe_sample *sample = sampler->scratch;
	struct stack_copy copy;
	void *end;

	copy.bytes = 0;
	if (likely(same_task) && stack_user_exists())
		end = add_user_stack(sampler, sample, &copy);
	else
		end = omit_user_stack(sample, same_task ? 0 : KSTROBE_SAMPLE_INCOMPLETE);

	if (section) {
		memcpy(end, section, section->size);
		end += section->size;
	}
	sample->record.size = end - (void *)sample + copy.bytes;
	write_record(sampler, sample, &copy);

	barrier();
	WRITE_ONCE(sampler->busy, false);
}

void sample_take(struct sampler *sampler, struct pt_regs *regs, u64 weight, u64 now_ns,
		 const struct kstrobe_section *section)
{
	if (!sample_begin(sampler, regs, weight, now_ns))
		return;
	/* An NMI from user mode keeps its registers on a stack of its own. */
	if (regs && user_mode(regs))
		sampler->user_regs = regs;
	sample_finish(sampler, true, section);
}

void sample_take_counted(struct sampler *sampler, struct pt_regs *regs, const struct kstrobe_section *section)
{
	u64 now_ns = ktime_get_mono_fast_ns();
	u64 weight = sampler->pacer.block;

	sample_take(sampler, regs, weight, now_ns, section);
	pacer_adapt(&sampler->pacer, weight, sampler->budget.shift, now_ns);
	sample_charge(sampler, now_ns, 0);
	sampler->countdown = pacer_next_block(&sampler->pacer, sampler->budget.shift);
}
