// SPDX-License-Identifier: GPL-2.0
/*
 * The rings of /dev/kstrobe, as its header documents them. The cases sample their own page
 * faults, which they can make and count exactly. `device_rings hold` only maps a running capture, and waits.
 */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>

#include "device_client.h"

#include <cmocka.h>

#define DATA_BYTES (2UL * RING_BYTES)
/* More samples than a ring can hold */
#define FLOOD (RING_BYTES / sizeof(struct kstrobe_sample) + 1)

#define FAULTS                                                                                              \
	ARGUMENT(source, .type = KSTROBE_SOURCE_COUNTER, .budget_ppm = KSTROBE_MAX_BUDGET_PPM, .period = 1, \
		 .event_type = PERF_TYPE_SOFTWARE, .event_config = PERF_COUNT_SW_PAGE_FAULTS_MIN)

static struct client client, second;
static volatile char *page;
static uintptr_t faulting_caller;

static __attribute__((noinline)) void make_faults(size_t count)
{
	faulting_caller = (uintptr_t)__builtin_return_address(0);
	while (count--) {
		*page = 1;
		madvise((void *)page, PAGE_BYTES, MADV_DONTNEED);
	}
}

static long faults_so_far(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_minflt;
}

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static int poll_for(int events, int timeout_ms)
{
	struct pollfd waiter = { .fd = client.fd, .events = (short)events };

	assert_done(poll(&waiter, 1, timeout_ms));
	return waiter.revents;
}

/* The budget may lengthen the period, so this goes by the result. */
static void fault_until_lost(unsigned int cause)
{
	for (int round = 0; round < 50 && !client_stats(&client, 0).lost[cause].samples; round++)
		make_faults(FLOOD);
	assert_true(client_stats(&client, 0).lost[cause].samples);
}

/* Stops the capture, and checks that what it calls kept is what could be read. */
static struct kstrobe_stats finish(struct client *which)
{
	struct kstrobe_stats stats;

	assert_done(ioctl(which->fd, KSTROBE_IOC_STOP));
	client_drain(which, NULL);
	stats = client_stats(which, 0);
	assert_int_equal(stats.kept.samples, which->read.samples);
	assert_int_equal(stats.kept.weight, which->read.weight);
	return stats;
}

static uint64_t started_ns;
static int faults_recognized;

static void recognize_fault(const struct kstrobe_sample *sample)
{
	struct stat cgroup;

	assert_done(stat("/sys/fs/cgroup", &cgroup));
	assert_int_equal(sample->cgroup_id, cgroup.st_ino);
	assert_int_equal(sample->task.pid, getpid());
	assert_int_equal(sample->task.tid, gettid());
	assert_string_equal(sample->task.name, "device_rings");
	assert_in_range(sample->record.time_ns, started_ns, now_ns());
	assert_int_not_equal(sample->image_id, 0);

	if (sample->user_frames < 2 || user_frames_of(sample)[1] != faulting_caller)
		return;
	assert_in_range(user_frames_of(sample)[0], (uintptr_t)make_faults, (uintptr_t)make_faults + 256);
	assert_int_equal(sample->kernel_frames, 0);
	faults_recognized += (int)sample->weight;
}

static void sample_says_who_when_and_where(void **)
{
	started_ns = now_ns();
	client_start(&client, FAULTS);
	make_faults(20);
	client_drain(&client, recognize_fault);
	assert_in_range(faults_recognized, 15, 25);
}

static void nothing_maps_before_start(void **)
{
	assert_refused(client_map(&client, PAGE_BYTES, PROT_READ, KSTROBE_MMAP_CONTROL(0)), ENXIO);
	assert_int_equal(poll_for(POLLIN | POLLPRI, 0), 0);
}

static void wrong_offsets_and_lengths_are_refused(void **)
{
	client_start(&client, FAULTS);

	assert_refused(client_map(&client, 2 * PAGE_BYTES, PROT_READ, KSTROBE_MMAP_CONTROL(0)), EINVAL);
	assert_refused(client_map(&client, PAGE_BYTES, PROT_READ, KSTROBE_MMAP_CONTROL(0) + PAGE_BYTES), EINVAL);
	assert_refused(client_map(&client, RING_BYTES, PROT_READ, KSTROBE_MMAP_DATA(0)), EINVAL);
	assert_refused(client_map(&client, DATA_BYTES + PAGE_BYTES, PROT_READ, KSTROBE_MMAP_DATA(0)), EINVAL);
	assert_refused(client_map(&client, DATA_BYTES, PROT_READ, KSTROBE_MMAP_DATA(0) + PAGE_BYTES), EINVAL);
	assert_refused(client_map(&client, PAGE_BYTES, PROT_READ, KSTROBE_MMAP_CONTROL(100000)), ENXIO);
	assert_refused(client_map(&client, PAGE_BYTES, PROT_READ, KSTROBE_MMAP_CONTROL(INT32_MAX)), ENXIO);
	assert_refused(mmap(NULL, PAGE_BYTES, PROT_READ, MAP_PRIVATE, client.fd, KSTROBE_MMAP_CONTROL(0)), EINVAL);
	assert_refused(mremap(client.control, PAGE_BYTES, 2 * PAGE_BYTES, MREMAP_MAYMOVE), EFAULT);
	assert_refused(mremap(client.data, DATA_BYTES, 2 * DATA_BYTES, MREMAP_MAYMOVE), EFAULT);
}

static void data_is_never_writable(void **)
{
	int memory = open("/proc/self/mem", O_RDWR);

	client_start(&client, FAULTS);
	assert_refused(client_map(&client, DATA_BYTES, PROT_READ | PROT_WRITE, KSTROBE_MMAP_DATA(0)), EPERM);
	assert_refused(mprotect(client.data, PAGE_BYTES, PROT_READ | PROT_WRITE), EACCES);
	assert_refused(pread(memory, client.data, 1, (off_t)&memory), EFAULT);
	assert_refused(pwrite(memory, "", 1, (off_t)client.data), EIO);
	close(memory);
}

static void nothing_is_executable(void **)
{
	client_start(&client, FAULTS);
	assert_refused(client_map(&client, PAGE_BYTES, PROT_READ | PROT_EXEC, KSTROBE_MMAP_CONTROL(0)), EPERM);
	assert_refused(mprotect(client.control, PAGE_BYTES, PROT_READ | PROT_EXEC), EACCES);
	assert_refused(mprotect(client.data, PAGE_BYTES, PROT_READ | PROT_EXEC), EACCES);
}

static void forked_child_inherits_no_mapping(void **)
{
	unsigned char present;
	pid_t child;
	int status;

	client_start(&client, FAULTS);
	assert_done(mincore(client.data, 1, &present));

	child = fork();
	if (!child)
		_exit(!mincore(client.control, 1, &present) || !mincore(client.data, 1, &present));
	assert_done(waitpid(child, &status, 0));
	assert_int_equal(status, 0);
}

static void mapping_that_outlives_the_descriptor_stays_readable(void **)
{
	client_start(&client, FAULTS);
	make_faults(20);
	close(client.fd);
	client.fd = -1;

	client_drain(&client, NULL);
	assert_true(client.read.samples);
	client_close(&client);
	assert_int_equal(captures_running(), 0);
}

static void records_are_whole_across_the_wrap(void **)
{
	client_start(&client, FAULTS);
	for (int round = 0; round < 2000 && client.tail < 3UL * RING_BYTES; round++) {
		make_faults(100);
		client_drain(&client, NULL);
	}

	assert_int_equal(finish(&client).lost[KSTROBE_LOSS_RING_FULL].samples, 0);
	assert_true(client.tail >= 3UL * RING_BYTES);
	assert_memory_equal(client.data, client.data + RING_BYTES, RING_BYTES);
}

static void full_ring_accounts_for_every_event(void **)
{
	long before_start = faults_so_far(), after_start, before_stop;
	struct kstrobe_stats stats;
	const struct kstrobe_tally *lost = &stats.lost[KSTROBE_LOSS_RING_FULL];
	uint64_t slack;

	client_start(&client, FAULTS);
	after_start = faults_so_far();
	fault_until_lost(KSTROBE_LOSS_RING_FULL);
	assert_in_range(client.control->head, RING_BYTES - 1024, RING_BYTES);
	make_faults(FLOOD);
	before_stop = faults_so_far();

	stats = finish(&client);
	/* A lengthened period leaves its last block open. */
	slack = stats.throttled || lost->weight > lost->samples ? 16 : 0;
	assert_in_range(stats.kept.weight + lost->weight, before_stop - after_start - slack,
			faults_so_far() - before_start + slack);
	assert_int_equal(stats.bad_tails, 0);
}

static void poll_wakes_a_sleeping_reader_at_a_quarter(void **)
{
	pid_t child;
	int events;

	client_start(&client, FAULTS);
	make_faults(5);
	assert_int_equal(poll_for(POLLIN, 0), 0);

	/* The child never ends by itself, and starts late enough to find its parent asleep. */
	child = fork();
	if (!child) {
		usleep(100000);
		for (;;)
			make_faults(1);
	}
	started_ns = now_ns();
	events = poll_for(POLLIN, 20000);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);

	assert_int_equal(events, POLLIN);
	assert_true(now_ns() - started_ns < 19000000000ULL);
	assert_true(client.control->head >= RING_BYTES / 4);
	client_drain(&client, NULL);
	assert_int_equal(poll_for(POLLIN, 0), 0);
}

static void stop_makes_the_rest_readable_and_adds_no_more(void **)
{
	uint64_t head;

	client_start(&client, FAULTS);
	make_faults(5);
	assert_done(ioctl(client.fd, KSTROBE_IOC_STOP));
	head = client.control->head;
	assert_int_equal(poll_for(POLLIN, 0), POLLIN);

	make_faults(20);
	assert_int_equal(client.control->head, head);
	finish(&client);
	assert_int_equal(poll_for(POLLIN, 0), 0);
}

static void poll_tells_of_new_cpus_until_asked(void **)
{
	client_start(&client, FAULTS);
	assert_int_equal(poll_for(POLLPRI, 0), POLLPRI);
	assert_done(ioctl(client.fd, KSTROBE_IOC_CPU_STATE, ARGUMENT(cpu_state)));
	assert_int_equal(poll_for(POLLPRI, 0), 0);
}

static void scribbled_tail_is_reported_and_overwrites_nothing(void **)
{
	struct kstrobe_stats stats;
	uint64_t head;

	client_start(&client, FAULTS);
	client.control->tail = 1ULL << 40;
	assert_true(poll_for(POLLIN, 0) & POLLERR);
	fault_until_lost(KSTROBE_LOSS_BAD_TAIL);
	head = client.control->head;

	client_drain(&client, NULL);
	assert_false(poll_for(POLLIN, 0) & POLLERR);
	make_faults(100);
	stats = finish(&client);
	assert_true(client.tail > head);
	assert_true(stats.bad_tails);
	assert_int_equal(stats.lost[KSTROBE_LOSS_RING_FULL].samples, 0);
}

static void scribbled_control_page_moves_no_record(void **)
{
	unsigned int seed = 1;

	client_start(&client, FAULTS);
	for (int round = 0; round < 200; round++) {
		memset(client.control, rand_r(&seed) | 1, PAGE_BYTES);
		make_faults(1);
		poll_for(POLLIN, 0);
	}

	/* The next record brings the true head back. */
	make_faults(100);
	assert_true(finish(&client).kept.samples > 50);
}

static void captures_do_not_disturb_each_other(void **)
{
	client_open(&second);
	client_start(&client, FAULTS);
	client_start(&second, FAULTS);
	assert_int_equal(captures_running(), 2);

	for (int round = 0; round < 2000 && !client_stats(&client, 0).lost[KSTROBE_LOSS_RING_FULL].samples; round++) {
		make_faults(100);
		client_drain(&second, NULL);
	}
	assert_true(finish(&client).lost[KSTROBE_LOSS_RING_FULL].samples);
	client_close(&client);

	client_drain(&second, NULL);
	make_faults(100);
	assert_true(second.control->head > second.tail);
	assert_int_equal(finish(&second).lost[KSTROBE_LOSS_RING_FULL].samples, 0);
}

static uint32_t sources_seen;

static void note_source(const struct kstrobe_sample *sample)
{
	sources_seen |= 1U << sample->record.source;
}

/* The first FLUSH to fail does so at the waits, which want half of a ring to be free. */
static void last_flush_does_not_go_on_from_one_that_was_given_up(void **)
{
	int again;

	assert_done(ioctl(client.fd, KSTROBE_IOC_ADD_SOURCE,
			  ARGUMENT(source, .type = KSTROBE_SOURCE_COUNT, .event_type = PERF_TYPE_SOFTWARE,
				   .event_config = PERF_COUNT_SW_TASK_CLOCK)));
	client_start(&client, ARGUMENT(source, .type = KSTROBE_SOURCE_WAIT, .period = 1));
	do
		assert_done(again = ioctl(client.fd, KSTROBE_IOC_FLUSH, ARGUMENT(flush)));
	while (!again);
	client_drain(&client, NULL);

	assert_done(ioctl(client.fd, KSTROBE_IOC_FLUSH, ARGUMENT(flush, .flags = KSTROBE_FLUSH_LAST)));
	client_drain(&client, note_source);
	assert_true(sources_seen & 1);
}

static int open_client(void **)
{
	second.fd = -1;
	client_open(&client);
	return 0;
}

static int close_all(void **)
{
	client_close(&client);
	client_close(&second);
	return 0;
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, open_client, close_all)

int main(int argc, char **argv)
{
	const struct CMUnitTest cases[] = {
		CASE(sample_says_who_when_and_where),
		CASE(nothing_maps_before_start),
		CASE(wrong_offsets_and_lengths_are_refused),
		CASE(data_is_never_writable),
		CASE(nothing_is_executable),
		CASE(forked_child_inherits_no_mapping),
		CASE(mapping_that_outlives_the_descriptor_stays_readable),
		CASE(records_are_whole_across_the_wrap),
		CASE(full_ring_accounts_for_every_event),
		CASE(poll_wakes_a_sleeping_reader_at_a_quarter),
		CASE(stop_makes_the_rest_readable_and_adds_no_more),
		CASE(poll_tells_of_new_cpus_until_asked),
		CASE(scribbled_tail_is_reported_and_overwrites_nothing),
		CASE(scribbled_control_page_moves_no_record),
		CASE(captures_do_not_disturb_each_other),
		CASE(last_flush_does_not_go_on_from_one_that_was_given_up),
	};

	page = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (argc < 2 || strcmp(argv[1], "hold") != 0)
		return cmocka_run_group_tests(cases, NULL, NULL);

	client_open(&client);
	assert_done(ioctl(client.fd, KSTROBE_IOC_ADD_SOURCE, TIMER(99)));
	assert_done(
		ioctl(client.fd, KSTROBE_IOC_ADD_SOURCE, ARGUMENT(source, .type = KSTROBE_SOURCE_SWITCH, .period = 1)));
	client_start(&client, FAULTS);
	puts("mapped");
	fflush(stdout);
	return pause();
}
