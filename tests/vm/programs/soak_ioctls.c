// SPDX-License-Identifier: GPL-2.0
/*
 * soak_ioctls SEED SECONDS: threads make random ioctls, mmaps, polls and closes on the same few captures. Most
 * arguments are valid or nearly so. It goes on for that long, and until each ioctl has worked. It prints as JSON how
 * often each has, and how often it was refused. A seed fixes each thread's choices, but not how the threads meet.
 */
#include <poll.h>
#include <pthread.h>
#include <sys/param.h>

#include "soak_trial.h"

#include <cmocka.h>

#define THREADS	      4
#define CAPTURES      4
#define SCRATCH_BYTES (64 << 10)
#define COMMANDS      (_IOC_NR(KSTROBE_IOC_ADD_EXIT) + 1)
/* So that a probe on one of the kernel's busiest paths leaves the guest some time. */
#define MAX_KERNEL_RATE_HZ 32

#define GET(place)	  __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define SET(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)
#define INCREMENT(place)  __atomic_fetch_add(&(place), 1, __ATOMIC_RELAXED)

/* All but fd are hints, which another thread may have made stale. */
struct capture {
	int fd;
	uint32_t age, ring_bytes, origin_id, program_id, probe_by_exits;
};

union argument {
	uint32_t words[KSTROBE_MAX_ARGUMENT_BYTES / sizeof(uint32_t)];
	struct kstrobe_hello hello;
	struct kstrobe_config config;
	struct kstrobe_source source;
	struct kstrobe_filter filter;
	struct kstrobe_stats stats;
	struct kstrobe_cpu_state cpu_state;
	struct kstrobe_program program;
	struct kstrobe_python python;
	struct kstrobe_labels labels;
	struct kstrobe_flush flush;
	struct kstrobe_probe probe;
	struct kstrobe_probe_stats probe_stats;
	struct kstrobe_exit exit;
};

static struct capture captures[CAPTURES];
static uint64_t worked[COMMANDS], refused[COMMANDS], mapped, closed, end_ns;
static int scratch_file, cgroup;
/* Each word points at another, so a walk that begins here never ends by itself. */
static uint64_t maze[512];

static uint64_t odd_number(void)
{
	return ONE_OF(0, 1, 2, 8, 255, 256, INT32_MAX, 1U << 31, UINT32_MAX, UINT64_MAX, 1ULL << 47, INT64_MAX,
		      random_below(64), 1ULL << random_below(64), random_number());
}

static uint64_t random_address(void)
{
	return one_in(4) ? odd_number() : (uintptr_t)&maze[random_below(COUNT_OF(maze))];
}

static uint32_t some_of(uint32_t bits)
{
	return bits & random_number() & random_number();
}

static struct kstrobe_source random_source(void)
{
	struct kstrobe_source source =
		*ARGUMENT(source, .type = 1 + random_below(KSTROBE_SOURCE_COUNT),
			  .flags = one_in(3) ? 1U << random_below(6) : 0, .budget_ppm = ONE_OF(1, BUDGET_PPM));

	if (source.type == KSTROBE_SOURCE_COUNTER || source.type == KSTROBE_SOURCE_COUNT) {
		source.event_type = one_in(8) ? random_below(PERF_TYPE_MAX) : PERF_TYPE_SOFTWARE;
		source.event_config = random_below(PERF_COUNT_SW_MAX);
	}
	if (source.type == KSTROBE_SOURCE_COUNT)
		return source;
	if (one_in(2))
		source.period = ONE_OF(1, 2, 20000, 1000000, KSTROBE_MAX_PERIOD);
	else
		source.frequency_hz = ONE_OF(1, 1000, KSTROBE_MAX_FREQUENCY_HZ);
	return source;
}

static struct kstrobe_fetch random_fetch(const struct kstrobe_probe *probe)
{
	struct kstrobe_fetch fetch = {
		.base = ONE_OF(KSTROBE_BASE_ZERO, KSTROBE_BASE_SLOT, KSTROBE_BASE_ADDRESS, KSTROBE_BASE_TID,
			       random_below(KSTROBE_BASE_NAME + 1)),
		.index = random_below(KSTROBE_THREAD_SLOTS),
		.type = ONE_OF(KSTROBE_VALUE_NUMBER, KSTROBE_VALUE_NUMBER, KSTROBE_VALUE_STRING, KSTROBE_VALUE_STRINGS),
		.flags = some_of(KSTROBE_FETCH_KERNEL),
		.loads = random_below(KSTROBE_MAX_LOADS + 1),
		.slot = random_below(KSTROBE_THREAD_SLOTS),
		.bytes = 1 << random_below(4),
		.offsets = { ONE_OF(0, random_address()), ONE_OF(0, odd_number()), ONE_OF(0, odd_number()) },
	};

	if (one_in(2) && probe->type == KSTROBE_PROBE_TRACEPOINT) {
		fetch.base =
			fetch.type == KSTROBE_VALUE_STRING && !fetch.loads ? KSTROBE_BASE_DYNAMIC : KSTROBE_BASE_FIELD;
		fetch.base_bytes = 1 << random_below(4);
		fetch.index = ONE_OF(random_below(64), odd_number());
	} else if (one_in(2) && probe->type != KSTROBE_PROBE_TRACEPOINT) {
		fetch.base = KSTROBE_BASE_REGISTER;
	}

	if (fetch.type == KSTROBE_VALUE_NUMBER)
		fetch.flags |= some_of(KSTROBE_FETCH_SIGNED | KSTROBE_FETCH_UNRECORDED | KSTROBE_FETCH_SAVE |
				       (probe->flags & KSTROBE_PROBE_PAIR ? KSTROBE_FETCH_AT_ENTRY : 0));
	else
		fetch.bytes = ONE_OF(1, 9, 16, KSTROBE_MAX_STRING_BYTES);
	return fetch;
}

static void choose_place(struct kstrobe_probe *probe)
{
	/* With some that the sample path itself calls. */
	static const char *const symbols[] = {
		"find_task_by_vpid", "schedule",	  "try_to_wake_up",	"kfree",
		"handle_mm_fault",   "irq_work_queue",	  "copy_from_user_nmi", "hrtimer_interrupt",
		"do_exit",	     "unwind_next_frame", "sprint_symbol",	"kstrobe:ring_reserve",
	};

	if (probe->type == KSTROBE_PROBE_TRACEPOINT) {
		probe->tracepoint = one_in(3) ? getsid_tracepoint : random_below(2048) >> random_below(3);
	} else if (probe->type < KSTROBE_PROBE_USER) {
		snprintf(probe->symbol, sizeof(probe->symbol), "%s", symbols[random_below(COUNT_OF(symbols))]);
		probe->offset = one_in(4) ? random_below(64) : 0;
	} else if (one_in(3)) {
		probe->fd = scratch_file;
		probe->offset = random_below(SCRATCH_BYTES + 64);
		probe->semaphore = one_in(3) ? random_below(SCRATCH_BYTES) : 0;
	} else {
		probe->fd = own_program;
		probe->pid = ONE_OF(0, getpid());
	}
}

static void fill_probe(struct kstrobe_probe *probe)
{
	const uint32_t stacks = KSTROBE_PROBE_KERNEL_STACK | KSTROBE_PROBE_USER_STACK;

	*probe = *ARGUMENT(
		probe, .type = 1 + random_below(KSTROBE_PROBE_USER_RETURN),
		.flags = ONE_OF(0, KSTROBE_PROBE_SUM, stacks, stacks | KSTROBE_PROBE_MAY_SAMPLE, 1U << random_below(9)),
		.max_rate_hz = ONE_OF(0, 1, MAX_KERNEL_RATE_HZ),
		.fetch_count = one_in(8) ? KSTROBE_MAX_FETCHES : random_below(4));
	if (probe->type == KSTROBE_PROBE_KERNEL_RETURN)
		probe->flags |= ONE_OF(0, KSTROBE_PROBE_PAIR);
	if (probe->type == KSTROBE_PROBE_USER_RETURN)
		probe->flags |= ONE_OF(0, KSTROBE_PROBE_PAIR, KSTROBE_PROBE_PAIR | KSTROBE_PROBE_BY_EXITS,
				       KSTROBE_PROBE_PAIR | KSTROBE_PROBE_BY_EXITS);
	choose_place(probe);

	for (int i = 0; i < probe->fetch_count; i++)
		probe->fetches[i] = random_fetch(probe);
	probe->test_count = probe->fetch_count && one_in(3);
	probe->tests[0] = (struct kstrobe_test){ .type = ONE_OF(0, random_below(4)), .flags = random_below(2) };
}

static void fill_python(struct kstrobe_python *python, const struct capture *capture)
{
	uint16_t offsets[sizeof(python->layout) / sizeof(uint16_t) - 1];

	*python = *ARGUMENT(python, .id = GET(capture->origin_id), .runtime = random_address(),
			    .flags = some_of(KSTROBE_PYTHON_CFRAMES | KSTROBE_PYTHON_ENTRY_RUNS),
			    .layout = { .string_kind_bit = random_below(32), .entry_owner = random_number() });
	for (size_t i = 0; i < COUNT_OF(offsets); i++)
		offsets[i] = 8 * random_below(8);
	memcpy(&python->layout, offsets, sizeof(offsets));
}

static void fill(union argument *to, unsigned long command, const struct capture *capture)
{
	switch (command) {
	case KSTROBE_IOC_HELLO:
		to->hello = *HELLO;
		break;
	case KSTROBE_IOC_CONFIGURE:
		to->config = *ARGUMENT(config, .flags = ONE_OF(0, 1, 2, 3, 3),
				       .ring_bytes = KSTROBE_MIN_RING_BYTES * ONE_OF(1, 4, 4),
				       .user_frames = ONE_OF(0, 1, 2, 64, KSTROBE_MAX_USER_FRAMES));
		break;
	case KSTROBE_IOC_ADD_SOURCE:
		to->source = random_source();
		break;
	case KSTROBE_IOC_ADD_FILTER:
		to->filter = one_in(2) ? *PROCESS(getpid())
				       : *ARGUMENT(filter, .type = KSTROBE_FILTER_CGROUP, .value = cgroup);
		break;
	case KSTROBE_IOC_STATS:
		to->stats = *ARGUMENT(stats, .source = random_below(4));
		break;
	case KSTROBE_IOC_CPU_STATE:
		to->cpu_state = *ARGUMENT(cpu_state, .cpu = random_below(MAX_CPUS));
		break;
	case KSTROBE_IOC_OPEN_PROGRAM:
		to->program = *ARGUMENT(program, .flags = random_below(2), .program_id = GET(capture->program_id));
		break;
	case KSTROBE_IOC_ADD_PYTHON:
		fill_python(&to->python, capture);
		break;
	case KSTROBE_IOC_ADD_LABELS:
		to->labels = *ARGUMENT(labels, .id = GET(capture->origin_id), .format = random_below(3),
				       .access = random_below(4), .slot = random_address(),
				       .offset = ONE_OF(0, 16, -8, odd_number()));
		break;
	case KSTROBE_IOC_FLUSH:
		to->flush = *ARGUMENT(flush, .flags = random_below(2));
		break;
	case KSTROBE_IOC_ADD_PROBE:
		fill_probe(&to->probe);
		break;
	case KSTROBE_IOC_PROBE_STATS:
		to->probe_stats = *ARGUMENT(probe_stats, .probe = random_below(4));
		break;
	case KSTROBE_IOC_ADD_EXIT:
		to->exit = *ARGUMENT(exit, .probe = GET(capture->probe_by_exits),
				     .type = random_below(KSTROBE_EXIT_ARRIVAL + 1));
		break;
	default:
		break;
	}
}

static void mutate(union argument *argument)
{
	uint32_t *word = &argument->words[random_below(MAX(argument->words[0] / sizeof(uint32_t), 1))];

	if (one_in(8))
		argument->words[0] = ONE_OF(argument->words[0] - 4, argument->words[0] + 8, sizeof(*argument) + 1);
	else if (one_in(2))
		*word ^= 1U << random_below(32);
	else
		*word = odd_number();
}

/* Root may ask for what ruins a program or brings a machine to a crawl. That would be no fault of the module's. */
static void make_harmless(union argument *argument, unsigned long command)
{
	struct kstrobe_probe *probe = &argument->probe;

	if (command == KSTROBE_IOC_ADD_SOURCE && argument->source.budget_ppm <= KSTROBE_MAX_BUDGET_PPM)
		argument->source.budget_ppm = MIN(argument->source.budget_ppm - 1, BUDGET_PPM) + 1;
	if (command == KSTROBE_IOC_ADD_EXIT && argument->exit.offset < SCRATCH_BYTES << 8)
		argument->exit.offset = one_in(4) ? offset_of(probed) : offset_of(probed_end);
	if (command != KSTROBE_IOC_ADD_PROBE)
		return;

	if (probe->type < KSTROBE_PROBE_USER) {
		probe->max_rate_hz = MIN(probe->max_rate_hz - 1, MAX_KERNEL_RATE_HZ) + 1;
		probe->flags &= ~KSTROBE_PROBE_NOT_OWN;
	} else if (probe->fd == own_program) {
		probe->offset = offset_of(probed);
		probe->semaphore = 0;
	} else if (probe->fd != scratch_file) {
		probe->fd = ONE_OF(-1, cgroup, captures[0].fd);
	}
}

/* Those that the headers name, and those of any system call. */
static bool is_documented(int error)
{
	static const int errors[] = { E2BIG,  EBADF,  EBUSY,  EEXIST,	  EFAULT, EINVAL, ENOENT,
				      ENOMEM, ENOSPC, ENOTTY, EOPNOTSUPP, EPROTO, ESRCH };

	for (size_t i = 0; i < COUNT_OF(errors); i++)
		if (errors[i] == error)
			return true;
	return false;
}

static void call(struct capture *capture, unsigned long command)
{
	union argument argument = {};
	unsigned long sent = one_in(64) ? command ^ 1U << (_IOC_SIZESHIFT + random_below(16)) : command;
	int result;

	fill(&argument, command, capture);
	if (one_in(5))
		mutate(&argument);
	make_harmless(&argument, command);

	result = ioctl(capture->fd, sent, one_in(64) ? NULL : &argument);
	if (result < 0 && !is_documented(errno))
		fail_msg("ioctl %#lx: %s", sent, strerror(errno));
	INCREMENT((result < 0 ? refused : worked)[_IOC_NR(command)]);

	if (result >= 0 && command == KSTROBE_IOC_OPEN_PROGRAM)
		assert_done(close(result));
	if (result >= 0 && command == KSTROBE_IOC_ADD_PROBE && (argument.probe.flags & KSTROBE_PROBE_BY_EXITS)) {
		SET(capture->probe_by_exits, result);
		call(capture, KSTROBE_IOC_ADD_EXIT);
	}
	if (result >= 0 && command == KSTROBE_IOC_CONFIGURE)
		SET(capture->ring_bytes, argument.config.ring_bytes ?: KSTROBE_DEFAULT_RING_BYTES);
}

/* Closes the old one under the feet of the other threads. */
static void replace(struct capture *capture)
{
	int fd = open(KSTROBE_DEVICE, O_RDWR | O_CLOEXEC);

	assert_done(fd);
	if (!one_in(16))
		assert_done(ioctl(fd, KSTROBE_IOC_HELLO, HELLO));
	if (!one_in(4))
		ioctl(fd, KSTROBE_IOC_ADD_SOURCE, PROBES(.budget_ppm = BUDGET_PPM));
	SET(capture->ring_bytes, KSTROBE_DEFAULT_RING_BYTES);
	SET(capture->age, 0);
	assert_done(dup3(fd, capture->fd, O_CLOEXEC));
	close(fd);
	INCREMENT(closed);
}

/* Bad tails let the module write over what is read here, so nothing in it is believed. */
static void learn_ids(struct capture *capture, const char *data, size_t bytes)
{
	for (size_t at = 0; at < bytes / 2;) {
		struct kstrobe_sample sample;

		memcpy(&sample, data + at, sizeof(sample));
		if (sample.record.type == KSTROBE_RECORD_SAMPLE && sample.origin_id) {
			SET(capture->origin_id, sample.origin_id);
			SET(capture->program_id, sample.program_id);
			return;
		}
		at += sample.record.size ?: bytes;
	}
}

/* The mapping stays until the thread's next, and so may be the last user of its capture. */
static void map(struct capture *capture)
{
	static __thread char *place;
	static __thread size_t bytes;
	bool is_control = one_in(3), is_valid = !one_in(4);
	uint64_t offset = is_control ? KSTROBE_MMAP_CONTROL(random_below(5)) : KSTROBE_MMAP_DATA(random_below(5));
	int protection = is_control ? PROT_READ | PROT_WRITE : PROT_READ;

	if (bytes)
		assert_done(munmap(place, bytes));
	bytes = is_control ? PAGE_BYTES : 2UL * GET(capture->ring_bytes);
	if (is_valid)
		place = mmap(NULL, bytes, protection, MAP_SHARED, capture->fd, offset);
	else
		place = mmap(NULL, bytes = ONE_OF(bytes, bytes + PAGE_BYTES, PAGE_BYTES), random_below(8),
			     ONE_OF(MAP_SHARED, MAP_PRIVATE), capture->fd, offset + ONE_OF(0, PAGE_BYTES));
	if (place == MAP_FAILED) {
		assert_true(errno == ENXIO || errno == EINVAL || errno == EPERM || errno == ENOMEM);
		bytes = 0;
		return;
	}

	INCREMENT(mapped);
	if (!is_control)
		assert_refused(mprotect(place, bytes, PROT_READ | PROT_WRITE), EACCES);
	if (is_valid && is_control) {
		struct kstrobe_ring_control *control = (void *)place;

		SET(control->tail, ONE_OF(GET(control->head), GET(control->head) + 8, odd_number()));
		SET(control->head, odd_number());
	} else if (is_valid) {
		learn_ids(capture, place, bytes);
	}
	if (one_in(4))
		madvise(place, PAGE_BYTES, ONE_OF(MADV_DONTNEED, MADV_DOFORK, MADV_PAGEOUT, MADV_REMOVE));
}

static unsigned long setup_command(void)
{
	return ONE_OF(KSTROBE_IOC_CONFIGURE, KSTROBE_IOC_ADD_SOURCE, KSTROBE_IOC_ADD_SOURCE, KSTROBE_IOC_ADD_FILTER,
		      KSTROBE_IOC_ADD_PROBE, KSTROBE_IOC_ADD_PROBE, KSTROBE_IOC_ADD_PROBE, KSTROBE_IOC_ADD_EXIT);
}

static unsigned long running_command(void)
{
	return ONE_OF(KSTROBE_IOC_HELLO, KSTROBE_IOC_STATS, KSTROBE_IOC_CPU_STATE, KSTROBE_IOC_OPEN_PROGRAM,
		      KSTROBE_IOC_ADD_PYTHON, KSTROBE_IOC_ADD_LABELS, KSTROBE_IOC_FLUSH, KSTROBE_IOC_PROBE_STATS);
}

/* Mostly what suits the capture's age. */
static void step(struct capture *capture)
{
	const uint32_t start_age = 20, end_age = 80;
	uint32_t age = INCREMENT(capture->age);

	if (age >= end_age || one_in(4 * end_age))
		replace(capture);
	else if (age == start_age || one_in(end_age))
		call(capture, KSTROBE_IOC_START);
	else if (one_in(age > end_age - 4 ? 4 : 4 * end_age))
		call(capture, KSTROBE_IOC_STOP);
	else if ((age < start_age) != one_in(10))
		call(capture, setup_command());
	else if (one_in(3))
		map(capture);
	else if (one_in(8))
		assert_done(poll(&(struct pollfd){ capture->fd, POLLIN | POLLPRI, 0 }, 1, random_below(5)));
	else
		call(capture, running_command());
}

static bool has_seen_all(void)
{
	for (unsigned int command = 0; command < COMMANDS; command++)
		if (!GET(worked[command]))
			return false;
	return GET(mapped) && GET(closed);
}

static void *run_thread(void *seed)
{
	random_state = *(uint64_t *)seed;
	/* So that some of Python's lists lead to this thread. */
	for (int i = 0; i < 16; i++)
		SET(maze[random_below(COUNT_OF(maze))], (uintptr_t)__builtin_thread_pointer());

	while (now_ns() < end_ns || !has_seen_all()) {
		step(&captures[random_below(CAPTURES)]);
		probed(random_address());
		getsid(getpid());
	}
	return NULL;
}

/* Random bytes, mapped as code and as data, and never run. */
static void make_scratch_file(void)
{
	static uint64_t contents[SCRATCH_BYTES / sizeof(uint64_t)];

	for (size_t i = 0; i < COUNT_OF(contents); i++)
		contents[i] = random_number();
	assert_done(scratch_file = open("/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0700));
	assert_int_equal(write(scratch_file, contents, sizeof(contents)), sizeof(contents));
	assert_true(mmap(NULL, SCRATCH_BYTES, PROT_READ | PROT_EXEC, MAP_PRIVATE, scratch_file, 0) != MAP_FAILED);
	assert_true(mmap(NULL, SCRATCH_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE, scratch_file, 0) != MAP_FAILED);
}

static void print_counts(const char *name, const uint64_t *counts)
{
	printf("\"%s\": ", name);
	for (unsigned int command = 0; command < COMMANDS; command++)
		printf("%s%lu", command ? ", " : "[", counts[command]);
	printf("], ");
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS];
	uint64_t seeds[THREADS];

	soak_init();
	random_state = number_argument(argc, argv, 1);
	end_ns = now_ns() + number_argument(argc, argv, 2) * 1000000000;
	assert_done(cgroup = open("/sys/fs/cgroup", O_RDONLY | O_CLOEXEC));
	make_scratch_file();
	for (size_t i = 0; i < COUNT_OF(maze); i++)
		maze[i] = (uintptr_t)&maze[random_below(COUNT_OF(maze) - 8)];
	for (int i = 0; i < CAPTURES; i++) {
		assert_done(captures[i].fd = dup(cgroup));
		replace(&captures[i]);
	}
	closed = 0;

	for (int i = 0; i < THREADS; i++) {
		seeds[i] = random_number();
		assert_int_equal(pthread_create(&threads[i], NULL, run_thread, &seeds[i]), 0);
	}
	for (int i = 0; i < THREADS; i++)
		assert_int_equal(pthread_join(threads[i], NULL), 0);

	printf("{");
	print_counts("worked", worked);
	print_counts("refused", refused);
	printf("\"mapped\": %lu, \"closed\": %lu}\n", mapped, closed);
	return 0;
}
