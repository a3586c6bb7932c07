// SPDX-License-Identifier: GPL-2.0
/* A process that is killed within an ioctl, after which the kernel lets it touch no other's memory. */
#include <signal.h>

#include "device_probe_client.h"

#include <cmocka.h>

#define MAPPINGS 100

static int program;
static const volatile char *mappings[MAPPINGS];
static char instruction;

static FUNCTION long leaf(long number)
{
	return number + 1;
}

static const struct kstrobe_probe *probe_of_leaf(void)
{
	static struct kstrobe_probe probe;

	probe = *ARGUMENT(probe, .type = KSTROBE_PROBE_USER, .fd = program, .offset = offset_of(leaf));
	return &probe;
}

static int count_breakpoints(void)
{
	uint64_t offset = offset_of(leaf) % PAGE_BYTES;
	int count = 0;

	for (int i = 0; i < MAPPINGS; i++)
		count += mappings[i][offset] != instruction;
	return count;
}

static pid_t call_in_child(unsigned long command, const void *argument)
{
	pid_t child = fork();

	assert_done(child);
	if (child)
		return child;
	if (ioctl(client.fd, command, argument) < 0)
		abort();
	pause();
	_exit(0);
}

/* In its ioctl or, if we are late, after it. */
static bool sleeps(pid_t child)
{
	char text[128];
	int fd;

	snprintf(text, sizeof(text), "/proc/%d/stat", child);
	assert_done(fd = open(text, O_RDONLY | O_CLOEXEC));
	assert_done(read(fd, memset(text, 0, sizeof(text)), sizeof(text) - 1));
	close(fd);
	return !strstr(text, ") R ");
}

static void kill_and_close(pid_t child)
{
	int status;

	assert_done(kill(child, SIGKILL));
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, SIGKILL);
	client_close(&client);
}

static void kill_during_stop_leaves_no_breakpoint(void **)
{
	struct kstrobe_probe probe = *probe_of_leaf();
	pid_t child;

	/* This source stops first, and sleeps as it does. */
	client_close(&client);
	open_with_source(ARGUMENT(source, .type = KSTROBE_SOURCE_COUNTER, .period = KSTROBE_MAX_PERIOD,
				  .event_type = PERF_TYPE_SOFTWARE, .event_config = PERF_COUNT_SW_ALIGNMENT_FAULTS));
	assert_int_equal(ioctl(client.fd, KSTROBE_IOC_ADD_SOURCE, PROBES()), 1);
	probe.source = 1;
	add(&probe);
	start();
	assert_int_equal(count_breakpoints(), MAPPINGS);

	child = call_in_child(KSTROBE_IOC_STOP, NULL);
	while (!sleeps(child))
		sched_yield();
	kill_and_close(child);
	assert_int_equal(count_breakpoints(), 0);
}

static void kill_during_add_probe_leaves_no_breakpoint(void **)
{
	pid_t child = call_in_child(KSTROBE_IOC_ADD_PROBE, probe_of_leaf());

	move_to_cpu(sysconf(_SC_NPROCESSORS_ONLN) - 1);
	while (!count_breakpoints())
		assert_int_equal(waitpid(child, NULL, WNOHANG), 0);
	kill_and_close(child);
	assert_int_equal(count_breakpoints(), 0);
}

static int map_leaf(void **)
{
	uint64_t offset = offset_of(leaf);

	assert_done(program = open("/proc/self/exe", O_RDONLY | O_CLOEXEC));
	assert_int_equal(pread(program, &instruction, 1, offset), 1);
	for (int i = 0; i < MAPPINGS; i++) {
		mappings[i] = mmap(NULL, PAGE_BYTES, PROT_READ, MAP_PRIVATE, program, offset - offset % PAGE_BYTES);
		assert_done(madvise((void *)mappings[i], PAGE_BYTES, MADV_DONTFORK));
	}
	return count_breakpoints();
}

/* As `device_kills FILE`. It waits for as long as the middle of that file cannot be read. */
static int probe_unread_page(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	off_t size = lseek(fd, 0, SEEK_END);

	assert_done((long)mmap(NULL, size, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0));
	open_probes(NULL);
	/* The kernel looks for breakpoints to take back only in a process that has had one. */
	map_leaf(NULL);
	add(probe_of_leaf());
	return try_probe(ARGUMENT(probe, .type = KSTROBE_PROBE_USER, .fd = fd, .offset = size / 2)) < 0;
}

int main(int argc, char **argv)
{
	const struct CMUnitTest cases[] = {
		CASE(kill_during_add_probe_leaves_no_breakpoint),
		CASE(kill_during_stop_leaves_no_breakpoint),
	};

	if (argc > 1)
		return probe_unread_page(argv[1]);
	return cmocka_run_group_tests(cases, map_leaf, NULL);
}
