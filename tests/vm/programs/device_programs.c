// SPDX-License-Identifier: GPL-2.0
/* The executables that /dev/kstrobe holds, and its table of Pythons, as its header documents them. */
#include <spawn.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "device_client.h"
#include "work.h"

#include <cmocka.h>

#define COPY		     "/tmp/device_programs.copy"
#define CALL(name, argument) ioctl(client.fd, KSTROBE_IOC_##name, argument)

static struct client client;
static pid_t child;
static uint32_t child_program;

static void note_program(const struct kstrobe_sample *sample)
{
	/* Its last sample is from after its exec. */
	if (sample->task.pid == (uint32_t)child && sample->program_id)
		child_program = sample->program_id;
}

/* Samples a copy of this program, and returns that file's status once it has ended. */
static struct stat run_copy(uint32_t flags)
{
	int from = open("/proc/self/exe", O_RDONLY), to = open(COPY, O_WRONLY | O_CREAT | O_TRUNC, 0755), status;
	struct kstrobe_source *source = TIMER(100);
	struct stat file;

	assert_true(sendfile(to, from, NULL, INT32_MAX) > 0);
	assert_done(fstat(to, &file));
	close(from);
	close(to);

	source->flags = KSTROBE_SOURCE_EXCLUDE_KERNEL;
	client.config_flags = flags;
	client_start(&client, source);
	child_program = 0;
	assert_int_equal(posix_spawn(&child, COPY, NULL, NULL, (char *[]){ COPY, "spin", NULL }, environ), 0);
	assert_int_equal(waitpid(child, &status, 0), child);
	client_drain(&client, note_program);
	assert_int_not_equal(child_program, 0);
	return file;
}

static int open_program(uint32_t flags)
{
	return CALL(OPEN_PROGRAM, ARGUMENT(program, .flags = flags, .program_id = child_program));
}

static void deleted_executable_is_held_for_a_moment_even_after_stop(void **)
{
	struct stat file = run_copy(KSTROBE_CONFIG_HOLD_PROGRAMS), held;
	char byte;
	int fd;

	assert_done(unlink(COPY));
	assert_done(CALL(STOP, 0));
	assert_done(fd = open_program(0));
	assert_done(fstat(fd, &held));
	assert_true(held.st_dev == file.st_dev && held.st_ino == file.st_ino);
	assert_refused(read(fd, &byte, 1), EBADF);
	assert_int_equal(fcntl(fd, F_GETFD), FD_CLOEXEC);

	for (int tries = 0; fd >= 0 && tries < 100; tries++) {
		close(fd);
		usleep(100000);
		fd = open_program(0);
	}
	assert_refused(fd, ENOENT);
}

static void file_that_was_written_to_is_refused_but_not_its_mount(void **)
{
	struct stat file = run_copy(KSTROBE_CONFIG_HOLD_PROGRAMS), root;
	int fd;

	assert_done(truncate(COPY, file.st_size - 1));
	assert_refused(open_program(0), ENOENT);
	assert_done(fd = open_program(KSTROBE_PROGRAM_MOUNT));
	assert_done(fstat(fd, &root));
	assert_true(S_ISDIR(root.st_mode) && root.st_dev == file.st_dev);
	close(fd);
}

static void nothing_is_held_unless_asked_for(void **)
{
	run_copy(0);
	assert_refused(open_program(0), ENOENT);
	assert_refused(open_program(KSTROBE_PROGRAM_MOUNT << 1), EINVAL);
}

static void python_needs_copies_of_stacks(void **)
{
	assert_refused(CALL(ADD_PYTHON, ARGUMENT(python, .id = 1)), EINVAL);
	assert_done(CALL(CONFIGURE, ARGUMENT(config, .flags = KSTROBE_CONFIG_COPY_STACK)));
	for (uint32_t id = 1; id < 1500; id += 4)
		assert_done(CALL(ADD_PYTHON, ARGUMENT(python, .id = id)));
}

static int open_client(void **)
{
	client_open(&client);
	return 0;
}

static int close_client(void **)
{
	client_close(&client);
	unlink(COPY);
	return 0;
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, open_client, close_client)

int main(int argc, char **)
{
	const struct CMUnitTest cases[] = {
		CASE(deleted_executable_is_held_for_a_moment_even_after_stop),
		CASE(file_that_was_written_to_is_refused_but_not_its_mount),
		CASE(nothing_is_held_unless_asked_for),
		CASE(python_needs_copies_of_stacks),
	};

	if (argc == 1)
		return cmocka_run_group_tests(cases, NULL, NULL);
	for (double until = cpu_seconds() + 0.2; cpu_seconds() < until;)
		spin(ROUND);
	return 0;
}
