// SPDX-License-Identifier: GPL-2.0
#include <linux/hash.h>
#include <linux/pid_namespace.h>
#include <linux/sched/task_stack.h>

#include "arch/arch.h"
#include "labels.h"
#include "sample.h"
#include "stack_copy.h"
#include "stack_repair.h"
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
static u32 image_id(const struct task_struct *task)
{
	return hash_64(task->group_leader->start_time + task->self_exec_id, 32) ?: 1;
}

static struct stack kernel_stack_of(const struct sampler *sampler)
{
	return (struct stack){ .frames = (u64 *)(sampler->scratch + 1), .limit = KSTROBE_MAX_KERNEL_FRAMES };
}

static void set_kernel_stack(struct sampler *sampler, const struct stack *stack)
{
	sampler->scratch->kernel_frames = stack->count;
	sampler->scratch->flags = stack->flags;
}

/* Of Python and labels. Returns the end of their sections, if they have any. */
static noinline void *add_thread_state(struct sampler *sampler, const struct kstrobe_sample *sample, void *end)
{
	const struct capture *capture = sampler->source->capture;
	unsigned long thread_pointer = arch_user_thread_pointer(sampler->task, sampler->user_regs);
	const struct kstrobe_python *python = process_table_find(&capture->processes, TOPIC_PYTHON, sample);

	if (arch_user_word_bytes(sampler->user_regs) != sizeof(u64))
		return end;
	if (python && sampler->python_codes) {
		python_codes_begin(sampler->python_codes, sample);
		end = python_stack_walk(python, thread_pointer, sampler->python_codes, end, capture->user_frames);
		python_codes_describe(sampler->python_codes, &python->layout, &sample->record, sampler->ring);
	}
	return labels_read(&capture->processes, sample, thread_pointer, end);
}

/* Returns the end of the frames, and of the sections that may follow them. */
static void *add_user_stack(struct sampler *sampler, struct kstrobe_sample *sample, struct stack_copy *copy)
{
	const struct capture *capture = sampler->source->capture;
	struct stack stack = { .frames = (u64 *)(sample + 1) + sample->kernel_frames, .limit = capture->user_frames };

	stack_user_walk(sampler->user_regs, &stack);
	if (unlikely(stack_needs_repair(sampler->task)))
		stack_repair_frames(sampler->task, sampler->user_regs, &stack);
	if (unlikely(sampler->is_at_entry) &&
	    stack_add_caller(&stack, stack_repair_caller(sampler->task, sampler->user_regs), KSTROBE_SAMPLE_TRUNCATED))
		sample->flags |= KSTROBE_SAMPLE_AT_ENTRY;
	sample->user_frames = stack.count;
	sample->flags |= stack.flags;
	sample->image_id = image_id(sampler->task);
	program_track(&sampler->programs, sample, capture->seed);
	if (capture->copies_stacks)
		stack_copy_plan(copy, sampler->task, sampler->user_regs, &stack);
	if (!READ_ONCE(capture->processes.topics))
		return stack.frames + stack.count;
	return add_thread_state(sampler, sample, stack.frames + stack.count);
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

/* A waker's is not. */
static bool is_counted(const struct sampler *sampler, const struct kstrobe_sample *sample)
{
	return sample->weight || sampler->source->request.type != KSTROBE_SOURCE_WAKEUP;
}

static void write_record(struct sampler *sampler, const struct kstrobe_sample *sample, const struct stack_copy *copy)
{
	u32 front_bytes = sample->record.size - copy->bytes;
	unsigned int cause;
	void *room = ring_reserve(sampler->ring, sample->record.size, &cause);

	if (unlikely(!room)) {
		if (is_counted(sampler, sample))
			sample_count(&sampler->lost[cause], sample->weight);
		return;
	}
	memcpy(room, sample, front_bytes);
	if (copy->bytes)
		stack_copy_write(copy, room + front_bytes);
	ring_commit(sampler->ring);

	if (unlikely(!is_counted(sampler, sample)))
		return;
	sample_count(&sampler->kept, sample->weight);
	if (unlikely(sampler->budget.shift))
		WRITE_ONCE(sampler->throttled, sampler->throttled + 1);
}

/* All but the kernel stack. */
static __always_inline bool begin(struct sampler *sampler, struct task_struct *task, u64 weight, u64 now_ns)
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
	sample->cgroup_id = cgroup_id(task_dfl_cgroup(task));
	sample_describe_task(source->capture, task, &sample->task);
	sampler->task = task;
	sampler->user_regs = task_pt_regs(task);
	return true;
}

bool sample_begin(struct sampler *sampler, struct pt_regs *regs, u64 weight, u64 now_ns)
{
	struct stack stack = kernel_stack_of(sampler);

	if (!begin(sampler, current, weight, now_ns))
		return false;
	/* A counter of user mode can overflow so late that its interrupt lands in the kernel. */
	if (!(regs && user_mode(regs)) && !(sampler->source->request.flags & KSTROBE_SOURCE_EXCLUDE_KERNEL))
		arch_walk_kernel_stack(regs, &stack);
	set_kernel_stack(sampler, &stack);
	return true;
}

bool sample_begin_off_cpu(struct sampler *sampler, struct task_struct *task, u64 weight, u64 now_ns)
{
	struct stack stack = kernel_stack_of(sampler);

	if (!begin(sampler, task, weight, now_ns))
		return false;
	/* A tracer can change the task's own at any moment, and with them the size of its record. */
	sampler->off_cpu_regs = *sampler->user_regs;
	sampler->user_regs = &sampler->off_cpu_regs;
	arch_walk_off_cpu_stack(task, &stack);
	set_kernel_stack(sampler, &stack);
	return true;
}

/* @flags say why there is no user stack, if @reads_memory is false. */
static __always_inline void finish(struct sampler *sampler, bool reads_memory, u32 flags,
				   const struct kstrobe_section *section)
{
	struct kstrobe_sample *sample = sampler->scratch;
	struct stack_copy copy;
	void *end;

	copy.bytes = 0;
	end = likely(reads_memory) ? add_user_stack(sampler, sample, &copy) : omit_user_stack(sample, flags);
	if (section) {
		memcpy(end, section, section->size);
		end += section->size;
	}
	sample->record.size = end - (void *)sample + copy.bytes;
	write_record(sampler, sample, &copy);

	barrier();
	WRITE_ONCE(sampler->busy, false);
}

void sample_finish(struct sampler *sampler, bool has_memory, const struct kstrobe_section *section)
{
	finish(sampler, has_memory && stack_user_exists(sampler->task), has_memory ? 0 : KSTROBE_SAMPLE_INCOMPLETE,
	       section);
}

void sample_take_waker(struct sampler *sampler, u64 now_ns, struct kstrobe_waker *waker)
{
	struct stack stack = kernel_stack_of(sampler);

	if (sampler->busy || !begin(sampler, current, 0, now_ns))
		return;
	waker->is_interrupt = arch_walk_cause(&stack);
	set_kernel_stack(sampler, &stack);
	finish(sampler, !waker->is_interrupt && stack_user_exists(current), 0, &waker->section);
}

void sample_take_parts(struct sampler *sampler, struct pt_regs *regs, u32 parts, u64 weight, u64 now_ns,
		       const struct kstrobe_section *section)
{
	struct stack stack = kernel_stack_of(sampler);

	if (!begin(sampler, current, weight, now_ns))
		return;
	if ((parts & SAMPLE_KERNEL_STACK) && !user_mode(regs)) {
		arch_walk_kernel_stack(regs, &stack);
		if (parts & SAMPLE_AT_ENTRY)
			stack_add_caller(&stack, arch_unwalked_kernel_caller(regs), KSTROBE_SAMPLE_KERNEL_TRUNCATED);
	}
	set_kernel_stack(sampler, &stack);
	if (user_mode(regs))
		sampler->user_regs = regs;
	sampler->is_at_entry = (parts & SAMPLE_AT_ENTRY) && user_mode(regs);
	finish(sampler, (parts & SAMPLE_USER_STACK) && stack_user_exists(current), 0, section);
}

void sample_take_frameless(struct sampler *sampler, u64 weight, u64 now_ns, const struct kstrobe_section *section)
{
	u32 bytes = sizeof(struct kstrobe_sample) + section->size;
	unsigned int cause;
	struct kstrobe_sample *sample = ring_reserve(sampler->ring, bytes, &cause);

	if (unlikely(!sample)) {
		sample_count(&sampler->lost[cause], weight);
		return;
	}

	sample->record = (struct kstrobe_record){ bytes, KSTROBE_RECORD_SAMPLE, sampler->source->index, now_ns };
	sample->weight = weight;
	sample_describe_task(sampler->source->capture, current, &sample->task);
	sample->cgroup_id = cgroup_id(task_dfl_cgroup(current));
	memset_after(sample, 0, cgroup_id);
	/* Most have a few words, for which memcpy() is slow to start. */
	for (u32 i = 0; i < section->size / sizeof(u64); i++)
		WRITE_ONCE(((u64 *)(sample + 1))[i], ((const u64 *)section)[i]);
	ring_commit(sampler->ring);
	sample_count(&sampler->kept, weight);
}

void sample_write_bare(struct sampler *sampler, struct kstrobe_sample *front, u32 bytes, u64 now_ns)
{
	front->record = (struct kstrobe_record){ bytes, KSTROBE_RECORD_SAMPLE, sampler->source->index, now_ns };
	write_record(sampler, front, &(struct stack_copy){});
}

/* Flattened, since each of its parts would save registers and check a stack canary. */
__attribute__((flatten)) void sample_take(struct sampler *sampler, struct pt_regs *regs, u64 weight, u64 now_ns,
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
