// SPDX-License-Identifier: GPL-2.0
/* /dev/kstrobe: who may open it, and how its system calls reach a capture. */
#include <linux/capability.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/security.h>

#include "capture.h"
#include "compat/compat.h"
#include "device.h"
#include "hotplug.h"
#include "probe.h"
#include "program.h"
#include "request.h"

#define FEATURES                                                                                                     \
	(KSTROBE_FEATURE_TIMER | KSTROBE_FEATURE_COUNTER | KSTROBE_FEATURE_SWITCH | KSTROBE_FEATURE_PROCESS_FILTER | \
	 KSTROBE_FEATURE_CGROUP_FILTER | KSTROBE_FEATURE_COPY_STACK | KSTROBE_FEATURE_HOLD_PROGRAMS |                \
	 KSTROBE_FEATURE_PYTHON | KSTROBE_FEATURE_WAITS | KSTROBE_FEATURE_COUNT | KSTROBE_FEATURE_LABELS |           \
	 KSTROBE_FEATURE_BRANCHES | KSTROBE_FEATURE_PROBES)

static int device_open(struct inode *inode, struct file *file)
{
	struct capture *capture;
	int err;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	err = security_locked_down(LOCKDOWN_PERF);
	if (err)
		return err;

	capture = capture_create();
	if (IS_ERR(capture))
		return PTR_ERR(capture);
	file->private_data = capture;
	return nonseekable_open(inode, file);
}

static int device_release(struct inode *inode, struct file *file)
{
	capture_destroy(file->private_data);
	return 0;
}

static int greet(struct capture *capture, struct kstrobe_hello *hello)
{
	bool understood = hello->api_major == KSTROBE_API_MAJOR;

	*hello = (struct kstrobe_hello){
		.size = hello->size,
		.api_major = KSTROBE_API_MAJOR,
		.api_minor = KSTROBE_API_MINOR,
		.record_version = KSTROBE_RECORD_VERSION,
		.running = capture_count_running(),
		.features = FEATURES,
		.cpu_count = nr_cpu_ids,
		.version = KSTROBE_VERSION,
	};
	if (!understood)
		return -EPROTO;
	capture->greeted = true;
	return 0;
}

static int perform(struct capture *capture, unsigned int command, union request *request)
{
	if (command == KSTROBE_IOC_HELLO)
		return greet(capture, &request->hello);
	if (!capture->greeted)
		return -EPROTO;

	switch (command) {
	case KSTROBE_IOC_CONFIGURE:
		return capture_configure(capture, &request->config);
	case KSTROBE_IOC_ADD_SOURCE:
		return capture_add_source(capture, &request->source);
	case KSTROBE_IOC_ADD_FILTER:
		return capture_add_filter(capture, &request->filter);
	case KSTROBE_IOC_START:
		return capture_start(capture);
	case KSTROBE_IOC_STOP:
		capture_stop(capture);
		return 0;
	case KSTROBE_IOC_STATS:
		return capture_stats(capture, &request->stats);
	case KSTROBE_IOC_CPU_STATE:
		return hotplug_cpu_state(capture, &request->cpu_state);
	case KSTROBE_IOC_OPEN_PROGRAM:
		return program_open(capture, &request->program);
	case KSTROBE_IOC_ADD_PYTHON:
		return capture_add_python(capture, &request->python);
	case KSTROBE_IOC_ADD_LABELS:
		return capture_add_labels(capture, &request->labels);
	case KSTROBE_IOC_FLUSH:
		return capture_flush(capture, &request->flush);
	case KSTROBE_IOC_ADD_PROBE:
		return probe_add(capture, request->probe);
	case KSTROBE_IOC_ADD_EXIT:
		return probe_add_exit(capture, &request->exit);
	case KSTROBE_IOC_PROBE_STATS:
		return probe_stats(capture, &request->probe_stats);
	default:
		return -ENOTTY;
	}
}

static long device_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	void __user *user_request = (void __user *)argument;
	struct capture *capture = file->private_data;
	union request request;
	int result;

	result = request_read(command, &request, user_request);
	if (result)
		return result;

	result = mutex_lock_killable(&capture->lock);
	if (!result) {
		result = perform(capture, command, &request);
		mutex_unlock(&capture->lock);
	}

	if (result >= 0 || command == KSTROBE_IOC_HELLO)
		result = request_answer(command, &request, user_request) ?: result;
	request_release(command, &request);
	return result;
}

static int device_mmap(struct file *file, struct vm_area_struct *vma)
{
	u64 offset = (u64)vma->vm_pgoff << PAGE_SHIFT;
	u32 cpu = upper_32_bits(offset);
	struct ring *ring = capture_ring(file->private_data, cpu);

	if (!ring)
		return -ENXIO;
	if (!(vma->vm_flags & VM_SHARED))
		return -EINVAL;
	if (vma->vm_flags & VM_EXEC)
		return -EPERM;

	/* A forked child must not keep the capture alive. */
	vm_flags_mod(vma, VM_DONTCOPY | VM_DONTEXPAND | VM_DONTDUMP, VM_MAYEXEC);
	if (offset == KSTROBE_MMAP_CONTROL(cpu))
		return ring_map_control(ring, vma);
	if (offset == KSTROBE_MMAP_DATA(cpu))
		return ring_map_data(ring, vma);
	return -EINVAL;
}

static __poll_t device_poll(struct file *file, poll_table *table)
{
	struct capture *capture = file->private_data;
	__poll_t events = 0;
	bool stopped;
	int cpu;

	poll_wait(file, &capture->readers, table);
	stopped = READ_ONCE(capture->state) == CAPTURE_STOPPED;
	if (READ_ONCE(capture->cpus_changed))
		events |= EPOLLPRI;

	for_each_possible_cpu(cpu) {
		struct ring *ring = capture_ring(capture, cpu);

		if (ring)
			events |= ring_poll(ring, stopped);
	}
	return events;
}

static const struct file_operations operations = {
	.owner = THIS_MODULE,
	.open = device_open,
	.release = device_release,
	.unlocked_ioctl = device_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = device_mmap,
	.poll = device_poll,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "kstrobe",
	.fops = &operations,
	.mode = 0600,
};

int device_init(void)
{
	return misc_register(&device);
}

void device_deinit(void)
{
	misc_deregister(&device);
}
