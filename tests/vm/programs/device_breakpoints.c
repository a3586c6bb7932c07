// SPDX-License-Identifier: GPL-2.0
/* Which processes get the breakpoint of a probe in a file, and when it goes. */
#define RING_BYTES (256U << 10)

#include <sys/stat.h>

#include "device_functions.h"

#include <cmocka.h>

#define CGROUPS	  "/sys/fs/cgroup"
#define ELSEWHERE CGROUPS "/elsewhere"

#define SLED 400
#ifdef __x86_64__
#define NOP_BYTES 1
#else
#define NOP_BYTES 4
#endif

static volatile unsigned short semaphore __attribute__((section(".probes")));

static uint8_t first_byte(const void *function)
{
	return *(const volatile uint8_t *)function;
}

static void semaphore_is_raised_until_the_close(void **)
{
	add(AT(sled, .semaphore = offset_of(&semaphore)));
	start();
	assert_int_equal(semaphore, 1);
	client_close(&client);
	assert_int_equal(semaphore, 0);
}

static void too_frequent_a_probe_is_taken_out(void **)
{
	uint8_t original = first_byte(sled);

	add(AT(sled, .flags = KSTROBE_PROBE_SUM, .max_rate_hz = 10));
	add(AT(leaf, .flags = KSTROBE_PROBE_SUM, .max_rate_hz = 1000));
	start();
	assert_int_not_equal(first_byte(sled), original);
	while (first_byte(sled) != original)
		sled();
	leaf(0, NULL);

	assert_int_equal(stats_of(0).flags, KSTROBE_PROBE_DETACHED);
	assert_in_range(stats_of(0).hits, 10, 100);
	assert_int_equal(stats_of(1).flags, 0);
	assert_int_equal(stats_of(1).hits, 1);
}

static void probe_of_one_process_leaves_its_child_alone(void **)
{
	uint8_t original = first_byte(sled);
	int status;

	add(AT(sled, .flags = KSTROBE_PROBE_SUM, .pid = getpid()));
	start();
	sled();
	if (!fork()) {
		sled();
		_exit(first_byte(sled) != original);
	}
	wait(&status);
	sled();

	assert_int_equal(status, 0);
	assert_int_equal(stats_of(0).hits, 2);
}

static void filter_that_comes_first_keeps_breakpoints_out_of_other_processes(void **)
{
	uint8_t original = first_byte(sled);
	int go[2], status;
	pid_t child;
	char byte;

	assert_done(pipe(go));
	child = fork();
	if (!child) {
		bool is_probed = read(go[0], &byte, 1) == 1 && first_byte(sled) != original;

		sled();
		_exit(!is_probed);
	}
	assert_done(ioctl(client.fd, KSTROBE_IOC_ADD_FILTER, PROCESS(child)));
	add(AT(sled, .flags = KSTROBE_PROBE_SUM));
	assert_refused(ioctl(client.fd, KSTROBE_IOC_ADD_FILTER, PROCESS(getpid())), EBUSY);
	assert_done(ioctl(client.fd, KSTROBE_IOC_START));
	assert_int_equal(first_byte(sled), original);

	assert_done(write(go[1], "", 1));
	wait(&status);
	close(go[0]);
	close(go[1]);
	assert_int_equal(status, 0);
	assert_int_equal(stats_of(0).hits, 1);
}

static void filter_by_new_cgroup(void)
{
	int cgroup;

	assert_done(mkdir(ELSEWHERE, 0700));
	cgroup = open(ELSEWHERE, O_RDONLY | O_CLOEXEC);
	assert_done(ioctl(client.fd, KSTROBE_IOC_ADD_FILTER,
			  ARGUMENT(filter, .type = KSTROBE_FILTER_CGROUP, .value = cgroup)));
	close(cgroup);
}

static void task_outside_the_cgroup_keeps_its_return_address(void **)
{
	void *returns_to[2];

	filter_by_new_cgroup();
	add(AT(leaf));
	add(RETURN(leaf));
	assert_done(ioctl(client.fd, KSTROBE_IOC_START));
	for (volatile int round = 0; round < 2; round++) {
		leaf(0, NULL);
		returns_to[round] = called_from[0];
		assert_done(ioctl(client.fd, KSTROBE_IOC_STOP));
	}
	assert_done(rmdir(ELSEWHERE));

	assert_ptr_equal(returns_to[0], returns_to[1]);
	assert_int_equal(stats_of(0).hits + stats_of(1).hits, 0);
}

static void thread_outside_a_threaded_cgroup_leaves_the_breakpoint_in(void **)
{
	filter_by_new_cgroup();
	write_to(ELSEWHERE "/cgroup.type", "threaded");
	add(AT(sled, .flags = KSTROBE_PROBE_SUM));
	assert_done(ioctl(client.fd, KSTROBE_IOC_START));
	sled();
	write_to(ELSEWHERE "/cgroup.threads", "0");
	sled();
	write_to(CGROUPS "/cgroup.threads", "0");
	assert_done(rmdir(ELSEWHERE));

	assert_int_equal(stats_of(0).hits, 1);
}

static void stop_without_a_start_takes_probes_out(void **)
{
	uint8_t original = first_byte(sled);

	add(AT(sled));
	assert_int_not_equal(first_byte(sled), original);
	assert_done(ioctl(client.fd, KSTROBE_IOC_STOP));
	assert_int_equal(first_byte(sled), original);
}

static void hundreds_of_probes_leave_nothing_behind(void **)
{
	uint8_t original[SLED * NOP_BYTES];

	memcpy(original, sled, sizeof(original));
	for (size_t i = 0; i < SLED; i++)
		add(AT((char *)sled + i * NOP_BYTES, .flags = KSTROBE_PROBE_SUM));
	start();
	sled();
	collect();
	assert_int_equal(seen_count, SLED);

	client_close(&client);
	assert_memory_equal(sled, original, sizeof(original));
}

static void death_of_the_owner_leaves_a_probed_call_to_return(void **)
{
	uint8_t original = first_byte(recurse);
	pid_t target = getpid(), owner;
	int ready[2];
	char byte;

	client_close(&client);
	assert_done(pipe(ready));
	owner = fork();
	if (!owner) {
		open_with_source(PROBES());
		add(RETURN(recurse, .flags = KSTROBE_PROBE_PAIR, .pid = target));
		assert_done(ioctl(client.fd, KSTROBE_IOC_START));
		assert_done(write(ready[1], "", 1));
		while (!stats_of(0).hits)
			usleep(1000);
		raise(SIGKILL);
	}
	close(ready[1]);
	assert_int_equal(read(ready[0], &byte, 1), 1);
	close(ready[0]);

	assert_int_not_equal(first_byte(recurse), original);
	while (waitpid(owner, NULL, WNOHANG) != owner)
		recurse(5, 1000000);
	assert_int_equal(first_byte(recurse), original);
}

int main(void)
{
	const struct CMUnitTest cases[] = {
		CASE(semaphore_is_raised_until_the_close),
		CASE(too_frequent_a_probe_is_taken_out),
		CASE(probe_of_one_process_leaves_its_child_alone),
		CASE(filter_that_comes_first_keeps_breakpoints_out_of_other_processes),
		CASE(task_outside_the_cgroup_keeps_its_return_address),
		CASE(thread_outside_a_threaded_cgroup_leaves_the_breakpoint_in),
		CASE(stop_without_a_start_takes_probes_out),
		CASE(hundreds_of_probes_leave_nothing_behind),
		CASE(death_of_the_owner_leaves_a_probed_call_to_return),
	};

	return cmocka_run_group_tests(cases, open_program, NULL);
}
