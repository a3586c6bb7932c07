// SPDX-License-Identifier: GPL-2.0
/* The ioctls of /dev/kstrobe, as its header documents them. */
#include <signal.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>

#include "device_client.h"

#include <cmocka.h>

#define CGROUP(fd)	     ARGUMENT(filter, .type = KSTROBE_FILTER_CGROUP, .value = (fd))
#define CALL(name, argument) ioctl(client.fd, KSTROBE_IOC_##name, argument)

static struct client client;
static int others[KSTROBE_MAX_CAPTURES];
static int other_count;

/* A valid argument for each ioctl that takes one, once there is a source */
static const struct request {
	unsigned long command;
	const void *argument;
} requests[] = {
	{ KSTROBE_IOC_HELLO, HELLO },
	{ KSTROBE_IOC_CONFIGURE, ARGUMENT(config) },
	{ KSTROBE_IOC_ADD_SOURCE, TIMER(1) },
	{ KSTROBE_IOC_ADD_FILTER, PROCESS(1) },
	{ KSTROBE_IOC_STATS, ARGUMENT(stats) },
	{ KSTROBE_IOC_CPU_STATE, ARGUMENT(cpu_state) },
	{},
};

static uint32_t size_of(const struct request *request)
{
	return *(const uint32_t *)request->argument;
}

/* Copies the argument to @place with another size, and passes that. */
static int call_with_size(const struct request *request, void *place, uint32_t size)
{
	memcpy(place, request->argument, size_of(request));
	memcpy(place, &size, sizeof(size));
	return ioctl(client.fd, request->command, place);
}

/* Returns the end of a writable page, after which nothing is readable. */
static char *map_cliff(void)
{
	char *pages = mmap(NULL, 2 * PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_done(mprotect(pages + PAGE_BYTES, PAGE_BYTES, PROT_NONE));
	return pages + PAGE_BYTES;
}

static void reopen_without_hello(void)
{
	client_close(&client);
	client.fd = open(KSTROBE_DEVICE, O_RDWR);
	assert_done(client.fd);
}

static void hello_says_what_the_module_speaks(void **)
{
	struct kstrobe_hello hello = *ARGUMENT(hello, .api_major = KSTROBE_API_MAJOR, .api_minor = 999);
	const uint64_t features = KSTROBE_FEATURE_TIMER | KSTROBE_FEATURE_COUNTER | KSTROBE_FEATURE_SWITCH |
				  KSTROBE_FEATURE_PROCESS_FILTER | KSTROBE_FEATURE_CGROUP_FILTER |
				  KSTROBE_FEATURE_COPY_STACK | KSTROBE_FEATURE_HOLD_PROGRAMS | KSTROBE_FEATURE_PYTHON |
				  KSTROBE_FEATURE_WAITS | KSTROBE_FEATURE_COUNT | KSTROBE_FEATURE_LABELS |
				  KSTROBE_FEATURE_BRANCHES | KSTROBE_FEATURE_PROBES;
	char version[sizeof(hello.version)] = {};
	int file = open("/sys/module/kstrobe/version", O_RDONLY);

	assert_done(read(file, version, sizeof(version) - 1));
	close(file);

	assert_done(CALL(HELLO, &hello));
	assert_int_equal(hello.size, sizeof(hello));
	assert_int_equal(hello.api_major, KSTROBE_API_MAJOR);
	assert_int_equal(hello.api_minor, KSTROBE_API_MINOR);
	assert_int_equal(hello.record_version, KSTROBE_RECORD_VERSION);
	assert_int_equal(hello.features & features, features);
	assert_true(hello.cpu_count >= (uint32_t)get_nprocs());
	assert_string_equal(hello.version, strtok(version, "\n"));
}

static void hello_of_another_major_is_refused_but_answered(void **)
{
	struct kstrobe_hello hello = *ARGUMENT(hello, .api_major = KSTROBE_API_MAJOR + 1);

	reopen_without_hello();
	assert_refused(CALL(HELLO, &hello), EPROTO);
	assert_int_equal(hello.api_major, KSTROBE_API_MAJOR);
	assert_int_equal(hello.record_version, KSTROBE_RECORD_VERSION);
	assert_refused(CALL(ADD_SOURCE, TIMER(1)), EPROTO);
}

static void longer_hello_of_another_major_is_answered_too(void **)
{
	struct {
		struct kstrobe_hello hello;
		uint64_t later_field;
	} greeting = { { .size = sizeof(greeting), .api_major = KSTROBE_API_MAJOR + 1, .reserved = 1 }, 7 };

	assert_refused(CALL(HELLO, &greeting), EPROTO);
	assert_int_equal(greeting.hello.api_major, KSTROBE_API_MAJOR);
	assert_int_equal(greeting.later_field, 7);
}

static void nothing_works_before_hello(void **)
{
	uint64_t place[32];

	reopen_without_hello();
	for (const struct request *request = requests; request->argument; request++)
		if (request->command != KSTROBE_IOC_HELLO)
			assert_refused(call_with_size(request, place, size_of(request)), EPROTO);
	assert_refused(CALL(START, 0), EPROTO);
	assert_refused(CALL(STOP, 0), EPROTO);
}

static void other_calls_are_refused(void **)
{
	char byte = 0;

	assert_refused(ioctl(client.fd, _IO(KSTROBE_IOC_MAGIC, 200)), ENOTTY);
	assert_refused(ioctl(client.fd, _IOR(KSTROBE_IOC_MAGIC, 1, __u32), ARGUMENT(config)), ENOTTY);
	assert_refused(read(client.fd, &byte, 1), EINVAL);
	assert_refused(write(client.fd, &byte, 1), EINVAL);
	assert_refused(lseek(client.fd, 0, SEEK_SET), ESPIPE);
}

static void short_argument_is_refused(void **)
{
	uint64_t place[32];

	assert_done(CALL(ADD_SOURCE, TIMER(1)));
	for (const struct request *request = requests; request->argument; request++) {
		assert_refused(call_with_size(request, place, 0), EINVAL);
		assert_refused(call_with_size(request, place, size_of(request) - 1), EINVAL);
	}
}

static void long_argument_is_taken_only_if_its_excess_is_zero(void **)
{
	assert_done(CALL(ADD_SOURCE, TIMER(1)));
	for (const struct request *request = requests; request->argument; request++) {
		char place[2 * KSTROBE_MAX_ARGUMENT_BYTES] = {};

		assert_done(call_with_size(request, place, KSTROBE_MAX_ARGUMENT_BYTES));
		assert_refused(call_with_size(request, place, KSTROBE_MAX_ARGUMENT_BYTES + 1), E2BIG);
		assert_refused(call_with_size(request, place, UINT32_MAX), E2BIG);

		place[size_of(request) + 7] = 1;
		assert_refused(call_with_size(request, place, size_of(request) + 8), E2BIG);
	}
}

static void nothing_past_the_size_is_touched(void **)
{
	char *cliff = map_cliff();

	assert_done(CALL(ADD_SOURCE, TIMER(1)));
	for (const struct request *request = requests; request->argument; request++)
		assert_done(call_with_size(request, cliff - size_of(request), size_of(request)));
}

static void bad_pointer_is_refused(void **)
{
	char *cliff = map_cliff();

	for (const struct request *request = requests; request->argument; request++) {
		assert_refused(ioctl(client.fd, request->command, NULL), EFAULT);
		assert_refused(ioctl(client.fd, request->command, -PAGE_BYTES), EFAULT);
		assert_refused(ioctl(client.fd, request->command, cliff - 2), EFAULT);
		assert_refused(call_with_size(request, cliff - size_of(request), size_of(request) + 8), EFAULT);
	}

	memcpy(cliff - PAGE_BYTES, HELLO, sizeof(*HELLO));
	assert_done(mprotect(cliff - PAGE_BYTES, PAGE_BYTES, PROT_READ));
	assert_refused(CALL(HELLO, cliff - PAGE_BYTES), EFAULT);
}

static void unknown_flags_and_types_are_refused_and_change_nothing(void **)
{
	assert_refused(CALL(HELLO, ARGUMENT(hello, .api_major = KSTROBE_API_MAJOR, .reserved = 1)), EINVAL);
	assert_refused(CALL(CONFIGURE, ARGUMENT(config, .flags = 1U << 31)), EINVAL);
	assert_refused(CALL(CONFIGURE, ARGUMENT(config, .ring_bytes = RING_BYTES + 4096)), EINVAL);
	assert_refused(CALL(ADD_SOURCE, ARGUMENT(source, .type = 99, .frequency_hz = 1)), EINVAL);
	assert_refused(
		CALL(ADD_SOURCE, ARGUMENT(source, .type = KSTROBE_SOURCE_TIMER, .flags = 1U << 31, .frequency_hz = 1)),
		EINVAL);
	assert_refused(CALL(ADD_SOURCE, TIMER(KSTROBE_MAX_FREQUENCY_HZ + 1)), EINVAL);
	assert_refused(CALL(ADD_FILTER, ARGUMENT(filter, .type = 99, .value = 1)), EINVAL);
	assert_refused(
		CALL(ADD_FILTER, ARGUMENT(filter, .type = KSTROBE_FILTER_PROCESS, .value = 1, .flags = 1U << 31)),
		EINVAL);

	assert_int_equal(CALL(ADD_SOURCE, TIMER(1)), 0);
	assert_done(CALL(START, 0));
}

static void start_needs_a_source(void **)
{
	assert_refused(CALL(START, 0), EINVAL);
	assert_int_equal(captures_running(), 0);
}

static void assert_settings_are_fixed(void)
{
	assert_refused(CALL(CONFIGURE, ARGUMENT(config)), EBUSY);
	assert_refused(CALL(ADD_SOURCE, TIMER(1)), EBUSY);
	assert_refused(CALL(ADD_FILTER, PROCESS(1)), EBUSY);
	assert_refused(CALL(START, 0), EBUSY);
}

static void start_fixes_the_settings_and_stop_is_for_good(void **)
{
	client_start(&client, TIMER(1));
	assert_int_equal(captures_running(), 1);
	assert_settings_are_fixed();

	assert_done(CALL(STOP, 0));
	assert_done(CALL(STOP, 0));
	assert_int_equal(captures_running(), 0);
	assert_settings_are_fixed();
}

static void stop_before_start_is_for_good_too(void **)
{
	assert_done(CALL(ADD_SOURCE, TIMER(1)));
	assert_done(CALL(ADD_FILTER, PROCESS(getpid())));
	assert_done(CALL(STOP, 0));
	assert_settings_are_fixed();
}

static void sources_are_numbered_up_to_their_limit(void **)
{
	assert_refused(CALL(STATS, ARGUMENT(stats)), EINVAL);
	for (int index = 0; index < KSTROBE_MAX_SOURCES; index++)
		assert_int_equal(CALL(ADD_SOURCE, TIMER(1)), index);
	assert_refused(CALL(ADD_SOURCE, TIMER(1)), ENOSPC);

	assert_done(CALL(START, 0));
	assert_int_equal(client_stats(&client, KSTROBE_MAX_SOURCES - 1).source, KSTROBE_MAX_SOURCES - 1);
	assert_refused(CALL(STATS, ARGUMENT(stats, .source = KSTROBE_MAX_SOURCES)), EINVAL);
	assert_refused(CALL(STATS, ARGUMENT(stats, .source = UINT32_MAX)), EINVAL);
}

static void cycles_are_refused_just_where_perf_has_none(void **)
{
	struct perf_event_attr cycles = { .size = sizeof(cycles), .sample_period = 1000000, .disabled = 1 };
	int event = (int)syscall(SYS_perf_event_open, &cycles, 0, -1, -1, 0);

	if (event >= 0)
		close(event);
	assert_refused(CALL(ADD_SOURCE, ARGUMENT(source, .type = KSTROBE_SOURCE_COUNTER, .period = 1000000)),
		       event >= 0 ? 0 : ENOENT);
}

static void dead_process_is_refused(void **)
{
	pid_t child = fork();
	siginfo_t ending;

	if (!child)
		_exit(0);
	assert_done(waitid(P_PID, child, &ending, WEXITED | WNOWAIT));
	assert_refused(CALL(ADD_FILTER, PROCESS(child)), ESRCH);
	assert_done(waitpid(child, NULL, 0));
	assert_refused(CALL(ADD_FILTER, PROCESS(child)), ESRCH);

	assert_refused(CALL(ADD_FILTER, PROCESS(INT32_MAX)), ESRCH);
	assert_refused(CALL(ADD_FILTER, PROCESS(-1)), EINVAL);
}

static void descriptor_that_is_no_cgroup_is_refused(void **)
{
	static const char *const paths[] = { "/tmp", "/sys/kernel", "/sys/fs/cgroup/cgroup.procs" };

	for (size_t i = 0; i < sizeof(paths) / sizeof(*paths); i++) {
		int fd = open(paths[i], O_RDONLY);

		assert_done(fd);
		assert_refused(CALL(ADD_FILTER, CGROUP(fd)), EBADF);
		close(fd);
		assert_refused(CALL(ADD_FILTER, CGROUP(fd)), EBADF);
	}
	assert_refused(CALL(ADD_FILTER, CGROUP(-1)), EBADF);
	assert_refused(CALL(ADD_FILTER, CGROUP(client.fd)), EBADF);
}

static void cgroups_have_a_limit(void **)
{
	int root = open("/sys/fs/cgroup", O_RDONLY);

	for (int i = 0; i < KSTROBE_MAX_CGROUPS; i++)
		assert_done(CALL(ADD_FILTER, CGROUP(root)));
	assert_refused(CALL(ADD_FILTER, CGROUP(root)), ENOSPC);
	close(root);
}

static void cpu_has_a_ring_from_start_until_close(void **)
{
	struct kstrobe_cpu_state state = *ARGUMENT(cpu_state);
	struct kstrobe_hello hello = *HELLO;

	assert_done(CALL(CPU_STATE, &state));
	assert_false(state.flags & KSTROBE_CPU_HAS_RING);

	client_start(&client, TIMER(1));
	assert_done(CALL(CPU_STATE, &state));
	assert_int_equal(state.flags, KSTROBE_CPU_ONLINE | KSTROBE_CPU_HAS_RING);
	assert_int_equal(state.generation, 1);

	assert_done(CALL(STOP, 0));
	assert_done(CALL(CPU_STATE, &state));
	assert_true(state.flags & KSTROBE_CPU_HAS_RING);

	assert_done(CALL(HELLO, &hello));
	assert_refused(CALL(CPU_STATE, ARGUMENT(cpu_state, .cpu = hello.cpu_count)), EINVAL);
}

static void rings_that_would_starve_the_host_are_refused(void **)
{
	struct sysinfo machine;

	assert_done(sysinfo(&machine));
	assert_true((uint64_t)get_nprocs() * KSTROBE_MAX_RING_BYTES > machine.totalram * machine.mem_unit / 8);

	assert_done(CALL(CONFIGURE, ARGUMENT(config, .ring_bytes = KSTROBE_MAX_RING_BYTES)));
	assert_done(CALL(ADD_SOURCE, TIMER(1)));
	assert_refused(CALL(START, 0), ENOMEM);
	assert_int_equal(captures_running(), 0);
}

static void captures_have_a_limit(void **)
{
	for (; other_count < KSTROBE_MAX_CAPTURES - 1; other_count++) {
		others[other_count] = open(KSTROBE_DEVICE, O_RDWR);
		assert_done(others[other_count]);
	}
	assert_refused(open(KSTROBE_DEVICE, O_RDWR), EMFILE);

	client_close(&client);
	client_open(&client);
}

static int open_client(void **)
{
	client_open(&client);
	return 0;
}

static int close_all(void **)
{
	while (other_count)
		close(others[--other_count]);
	client_close(&client);
	return 0;
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, open_client, close_all)

int main(void)
{
	const struct CMUnitTest cases[] = {
		CASE(hello_says_what_the_module_speaks),
		CASE(hello_of_another_major_is_refused_but_answered),
		CASE(longer_hello_of_another_major_is_answered_too),
		CASE(nothing_works_before_hello),
		CASE(other_calls_are_refused),
		CASE(short_argument_is_refused),
		CASE(long_argument_is_taken_only_if_its_excess_is_zero),
		CASE(nothing_past_the_size_is_touched),
		CASE(bad_pointer_is_refused),
		CASE(unknown_flags_and_types_are_refused_and_change_nothing),
		CASE(start_needs_a_source),
		CASE(start_fixes_the_settings_and_stop_is_for_good),
		CASE(stop_before_start_is_for_good_too),
		CASE(sources_are_numbered_up_to_their_limit),
		CASE(cycles_are_refused_just_where_perf_has_none),
		CASE(dead_process_is_refused),
		CASE(descriptor_that_is_no_cgroup_is_refused),
		CASE(cgroups_have_a_limit),
		CASE(cpu_has_a_ring_from_start_until_close),
		CASE(rings_that_would_starve_the_host_are_refused),
		CASE(captures_have_a_limit),
	};

	return cmocka_run_group_tests(cases, NULL, NULL);
}
