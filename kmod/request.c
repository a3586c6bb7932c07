// SPDX-License-Identifier: GPL-2.0
#include <linux/log2.h>
#include <linux/nospec.h>
#include <linux/perf_event.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "probe_request.h"
#include "request.h"
#include "sample.h"
#include "stack_copy.h"

#define EXCLUDE_MODES (KSTROBE_SOURCE_EXCLUDE_USER | KSTROBE_SOURCE_EXCLUDE_KERNEL)
#define PYTHON_FLAGS  (KSTROBE_PYTHON_BY_PROGRAM | KSTROBE_PYTHON_CFRAMES | KSTROBE_PYTHON_ENTRY_RUNS)
#define CAPTURE_FLAGS (KSTROBE_CONFIG_COPY_STACK | KSTROBE_CONFIG_HOLD_PROGRAMS)
#define SOURCE_FLAGS  (EXCLUDE_MODES | KSTROBE_SOURCE_EXCLUDE_IDLE)

static const u32 flags_by_source_type[] = {
	[KSTROBE_SOURCE_TIMER] = SOURCE_FLAGS,
	[KSTROBE_SOURCE_COUNTER] = SOURCE_FLAGS | KSTROBE_SOURCE_BRANCHES,
	[KSTROBE_SOURCE_SWITCH] = SOURCE_FLAGS & ~KSTROBE_SOURCE_EXCLUDE_KERNEL,
	[KSTROBE_SOURCE_WAIT] = KSTROBE_SOURCE_ONLY_FUTEXES,
	[KSTROBE_SOURCE_WAKEUP] = 0,
	[KSTROBE_SOURCE_CONTENTION] = 0,
	[KSTROBE_SOURCE_COUNT] = SOURCE_FLAGS | KSTROBE_SOURCE_EACH_SWITCH,
	[KSTROBE_SOURCE_PROBE] = KSTROBE_SOURCE_EXCLUDE_IDLE,
};

static bool check_hello(union request *request)
{
	return request->hello.api_major != KSTROBE_API_MAJOR || !request->hello.reserved;
}

static bool check_config(union request *request)
{
	struct kstrobe_config *config = &request->config;
	bool copies = config->flags & KSTROBE_CONFIG_COPY_STACK;

	config->ring_bytes = config->ring_bytes ?: KSTROBE_DEFAULT_RING_BYTES;
	config->user_frames = config->user_frames ?: KSTROBE_DEFAULT_USER_FRAMES;

	if ((config->flags & ~CAPTURE_FLAGS) || config->user_frames > KSTROBE_MAX_USER_FRAMES)
		return false;
	if (config->ring_bytes < KSTROBE_MIN_RING_BYTES || config->ring_bytes > KSTROBE_MAX_RING_BYTES)
		return false;
	return is_power_of_2(config->ring_bytes) &&
	       config->ring_bytes >=
		       2 * (sample_max_bytes(config->user_frames, copies) + (copies ? STACK_COPY_MAX_BYTES : 0));
}

/* Kernel counters skip the checks of perf_event_open(), so only these reach one. The PMU's driver checks the rest. */
static bool event_is_allowed(u32 type, u64 config)
{
	switch (type) {
	case PERF_TYPE_HARDWARE:
		return config < PERF_COUNT_HW_MAX;
	case PERF_TYPE_HW_CACHE:
		return config < BIT(24);
	case PERF_TYPE_RAW:
		return true;
	case PERF_TYPE_SOFTWARE:
		return (config >= PERF_COUNT_SW_PAGE_FAULTS && config <= PERF_COUNT_SW_EMULATION_FAULTS) ||
		       config == PERF_COUNT_SW_CGROUP_SWITCHES;
	default:
		return false;
	}
}

static bool check_count(const struct kstrobe_source *source)
{
	if (source->period || source->frequency_hz)
		return false;
	if (source->event_type == PERF_TYPE_SOFTWARE && source->event_config == PERF_COUNT_SW_TASK_CLOCK)
		return !(source->flags & EXCLUDE_MODES);
	/* perf counts these when the outgoing thread has had its share. */
	if (source->event_type == PERF_TYPE_SOFTWARE && source->event_config == PERF_COUNT_SW_CGROUP_SWITCHES)
		return false;
	return event_is_allowed(source->event_type, source->event_config);
}

static bool check_source(union request *request)
{
	struct kstrobe_source *source = &request->source;

	source->budget_ppm = source->budget_ppm ?: KSTROBE_DEFAULT_BUDGET_PPM;

	if (!source->type || source->type >= ARRAY_SIZE(flags_by_source_type))
		return false;
	source->type = array_index_nospec(source->type, ARRAY_SIZE(flags_by_source_type));
	if ((source->flags & ~flags_by_source_type[source->type]) || (source->flags & EXCLUDE_MODES) == EXCLUDE_MODES)
		return false;
	if (source->period > KSTROBE_MAX_PERIOD || source->frequency_hz > KSTROBE_MAX_FREQUENCY_HZ ||
	    source->budget_ppm > KSTROBE_MAX_BUDGET_PPM)
		return false;

	if (source->type == KSTROBE_SOURCE_COUNT)
		return check_count(source);
	if (!source->period == !source->frequency_hz)
		return false;
	if ((source->flags & KSTROBE_SOURCE_BRANCHES) &&
	    (source->event_type == PERF_TYPE_SOFTWARE || !(source->flags & KSTROBE_SOURCE_EXCLUDE_KERNEL)))
		return false;
	if (source->type == KSTROBE_SOURCE_COUNTER)
		return event_is_allowed(source->event_type, source->event_config);
	if (source->event_type || source->event_config)
		return false;
	if (source->type == KSTROBE_SOURCE_PROBE)
		return source->period == 1;
	return source->type != KSTROBE_SOURCE_TIMER || !source->period ||
	       source->period >= NSEC_PER_SEC / KSTROBE_MAX_FREQUENCY_HZ;
}

static bool check_filter(union request *request)
{
	const struct kstrobe_filter *filter = &request->filter;

	if (filter->flags)
		return false;
	return filter->type == KSTROBE_FILTER_CGROUP || (filter->type == KSTROBE_FILTER_PROCESS && filter->value > 0);
}

static bool check_program(union request *request)
{
	return !(request->program.flags & ~KSTROBE_PROGRAM_MOUNT) && !request->program.reserved;
}

/* No address or offset can do harm, since they only ever lead to reads of the sampled task's own memory. */
static bool check_python(union request *request)
{
	const struct kstrobe_python *python = &request->python;

	if ((python->flags & KSTROBE_PYTHON_ENTRY_RUNS) && !(python->flags & KSTROBE_PYTHON_CFRAMES))
		return false;
	return !(python->flags & ~PYTHON_FLAGS) && !python->reserved && python->id &&
	       python->layout.string_kind_bit < 32;
}

/* As for Python, no address or offset can do harm. */
static bool check_labels(union request *request)
{
	const struct kstrobe_labels *labels = &request->labels;

	return !(labels->flags & ~KSTROBE_LABELS_BY_PROGRAM) && labels->id && labels->format < KSTROBE_LABELS_FORMATS &&
	       labels->access <= KSTROBE_TLS_MODULE;
}

static bool check_flush(union request *request)
{
	return !(request->flush.flags & ~KSTROBE_FLUSH_LAST);
}

static bool check_probe(union request *request)
{
	return probe_request_is_valid(request->probe);
}

static bool check_exit(union request *request)
{
	return request->exit.type <= KSTROBE_EXIT_ARRIVAL && !request->exit.reserved && request->exit.offset <= S64_MAX;
}

static bool check_probe_stats(union request *request)
{
	return !request->probe_stats.reserved;
}

/* @last is the argument's last member in its first release, and stays when it grows. */
#define SIZES(name, last) offsetofend(struct name, last), sizeof(struct name)

static const struct shape {
	unsigned int command;
	u32 least_size, size;
	bool (*check)(union request *request);
} shapes[] = {
	{ KSTROBE_IOC_HELLO, SIZES(kstrobe_hello, version), check_hello },
	{ KSTROBE_IOC_CONFIGURE, SIZES(kstrobe_config, user_frames), check_config },
	{ KSTROBE_IOC_ADD_SOURCE, SIZES(kstrobe_source, event_config), check_source },
	{ KSTROBE_IOC_ADD_FILTER, SIZES(kstrobe_filter, flags), check_filter },
	{ KSTROBE_IOC_START },
	{ KSTROBE_IOC_STOP },
	{ KSTROBE_IOC_STATS, SIZES(kstrobe_stats, bad_tails) },
	{ KSTROBE_IOC_CPU_STATE, SIZES(kstrobe_cpu_state, generation) },
	{ KSTROBE_IOC_OPEN_PROGRAM, SIZES(kstrobe_program, reserved), check_program },
	{ KSTROBE_IOC_ADD_PYTHON, SIZES(kstrobe_python, layout.entry_owner), check_python },
	{ KSTROBE_IOC_ADD_LABELS, SIZES(kstrobe_labels, offset), check_labels },
	{ KSTROBE_IOC_FLUSH, SIZES(kstrobe_flush, flags), check_flush },
	{ KSTROBE_IOC_ADD_PROBE, SIZES(kstrobe_probe, tests), check_probe },
	{ KSTROBE_IOC_ADD_EXIT, SIZES(kstrobe_exit, offset), check_exit },
	{ KSTROBE_IOC_PROBE_STATS, SIZES(kstrobe_probe_stats, missed), check_probe_stats },
};

static const struct shape *find_shape(unsigned int command)
{
	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++)
		if (shapes[i].command == command)
			return &shapes[i];
	return NULL;
}

int request_check(unsigned int command, union request *request)
{
	const struct shape *shape = find_shape(command);

	if (!shape)
		return -ENOTTY;
	return !shape->check || shape->check(request) ? 0 : -EINVAL;
}

static int read_probe(union request *request, const void __user *from, u32 size)
{
	int err;

	request->probe = kmalloc(sizeof(*request->probe), GFP_KERNEL_ACCOUNT);
	if (!request->probe)
		return -ENOMEM;
	err = copy_struct_from_user(request->probe, sizeof(*request->probe), from, size);
	err = err ?: request_check(KSTROBE_IOC_ADD_PROBE, request);
	if (err)
		kfree(request->probe);
	return err;
}

void request_release(unsigned int command, union request *request)
{
	if (command == KSTROBE_IOC_ADD_PROBE)
		kfree(request->probe);
}

int request_read(unsigned int command, union request *request, const void __user *from)
{
	const struct shape *shape = find_shape(command);
	u32 size;
	int err;

	if (!shape)
		return -ENOTTY;
	if (!shape->size)
		return 0;

	if (get_user(size, (const u32 __user *)from))
		return -EFAULT;
	if (size < shape->least_size)
		return -EINVAL;
	if (size > KSTROBE_MAX_ARGUMENT_BYTES)
		return -E2BIG;
	if (command == KSTROBE_IOC_ADD_PROBE)
		return read_probe(request, from, size);
	err = copy_struct_from_user(request, min_t(size_t, shape->size, sizeof(*request)), from, size);
	/* Whatever a stranger's greeting holds beyond its version, it must learn ours. */
	if (err == -E2BIG && command == KSTROBE_IOC_HELLO &&
	    !copy_from_user(&request->hello, from, sizeof(request->hello)) &&
	    request->hello.api_major != KSTROBE_API_MAJOR)
		err = 0;
	if (err)
		return err;

	/* The caller may have changed it between the two reads. */
	request->size = size;
	return request_check(command, request);
}

int request_answer(unsigned int command, const union request *request, void __user *to)
{
	size_t bytes;

	if (!(_IOC_DIR(command) & _IOC_READ))
		return 0;
	bytes = min(request->size, find_shape(command)->size);
	return copy_to_user(to, request, min(bytes, sizeof(*request))) ? -EFAULT : 0;
}
