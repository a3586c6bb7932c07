// SPDX-License-Identifier: GPL-2.0
/*
 * soak_failures MODULE MODE STRIDE: fails an allocation of each system call that reaches the module, the first and
 * then every STRIDE-th, until the call has none left. Each call must succeed or say ENOMEM, and the capture must work
 * afterwards. It prints as JSON how many calls have failed and how many have made do.
 *
 * With the MODE "once", only that allocation fails. With "onwards" all later ones of the call do too, without which
 * kvmalloc() would never fail. Per-CPU memory fails only where it needs a new page.
 */
#include "soak_trial.h"

#include <cmocka.h>

#define MAX_CALLS 64

/* For each call of a trial, in their order: the allocation to fail next, or 0 once it is through. */
static uint64_t next_failures[MAX_CALLS];
static unsigned int next_call;

static int nth_file, onwards_file;
static bool fails_onwards;
static uint64_t stride, failed, made_do;

static void put(int fd, uint64_t number)
{
	char text[24];

	assert_done(pwrite(fd, text, snprintf(text, sizeof(text), "%lu", number), 0));
}

static int open_setting(const char *path)
{
	int fd = open(path, O_RDWR | O_CLOEXEC);

	assert_done(fd);
	return fd;
}

static void configure(const char *fault, const char *name, const char *value)
{
	char path[128];
	int fd;

	snprintf(path, sizeof(path), "/sys/kernel/debug/%s/%s", fault, name);
	fd = open_setting(path);
	assert_done(write(fd, value, strlen(value)));
	close(fd);
}

/* They strike no other task, and this one only while it asks. */
static void prepare_faults(void)
{
	const char *const faults[] = { "failslab", "fail_page_alloc" };

	for (size_t i = 0; i < COUNT_OF(faults); i++) {
		configure(faults[i], "task-filter", "Y");
		configure(faults[i], "ignore-gfp-wait", "N");
		configure(faults[i], "verbose", "0");
		configure(faults[i], "times", "-1");
		configure(faults[i], "probability", "100");
	}
	configure("fail_page_alloc", "ignore-gfp-highmem", "N");
	configure("fail_page_alloc", "min-order", "0");
	nth_file = open_setting("/proc/self/fail-nth");
	onwards_file = open_setting("/proc/self/make-it-fail");
}

/* A page fault of ours would never end while all allocations fail. */
static void make_resident(void)
{
	volatile char stack[1 << 16];

	for (size_t i = 0; i < sizeof(stack); i += 1024)
		stack[i] = 0;
	assert_done(mlockall(MCL_CURRENT));
}

/* Moves *@nth on, or to 0 if the call had fewer allocations. */
static long call_with_failure(uint64_t *nth, long number, const long *arguments)
{
	char left[24] = "";
	long result;
	int error;

	put(nth_file, *nth);
	put(onwards_file, fails_onwards);
	result = plain_call(number, arguments);
	error = errno;
	put(onwards_file, false);
	assert_done(pread(nth_file, left, sizeof(left) - 1, 0));
	put(nth_file, 0);

	if (result < 0 && (error != ENOMEM || left[0] != '0'))
		fail_msg("system call %ld (%#lx) at allocation %lu: %s", number, arguments[1], *nth, strerror(error));
	failed += result < 0;
	made_do += result >= 0 && left[0] == '0';
	*nth = left[0] == '0' ? *nth + stride : 0;
	errno = error;
	return result;
}

/* A call that has failed has changed nothing, so it is made again. Only START ends its capture. */
static long walk_call(long number, const long *arguments)
{
	uint64_t *nth = &next_failures[next_call++];

	assert_true(next_call < MAX_CALLS);
	while (*nth) {
		long result = call_with_failure(nth, number, arguments);

		if (result >= 0 || (number == SYS_ioctl && arguments[1] == KSTROBE_IOC_START))
			return result;
	}
	return plain_call(number, arguments);
}

static bool is_through(void)
{
	for (unsigned int i = 0; i < next_call; i++)
		if (next_failures[i])
			return false;
	return true;
}

static void walk_trials(struct trial model)
{
	for (int i = 0; i < MAX_CALLS; i++)
		next_failures[i] = 1;
	model.make_call = walk_call;

	for (bool is_done = false; !is_done;) {
		struct trial trial = model;

		next_call = 0;
		trial_open(&trial);
		if (trial.kinds & KIND(STACK_COPIES))
			assert_done(TRIAL_IOCTL(&trial, ADD_PYTHON, ARGUMENT(python, .id = 1)));
		if (trial_start(&trial)) {
			assert_refused(ioctl(trial.fd, KSTROBE_IOC_START), EBUSY);
		} else {
			trial_prove(&trial);
			is_done = is_through();
		}
		trial_close(&trial);
	}
}

static void walk_loads(const char *path)
{
	int module = open(path, O_RDONLY | O_CLOEXEC);

	assert_done(module);
	/* The file's pages are not the module's allocations. */
	assert_done(syscall(SYS_finit_module, module, "", 0));
	for (uint64_t nth = 1; nth;) {
		assert_done(syscall(SYS_delete_module, "kstrobe", O_NONBLOCK));
		while (call_with_failure(&nth, SYS_finit_module, (long[6]){ module, (long)"" }))
			assert_refused(access(KSTROBE_DEVICE, F_OK), ENOENT);
	}
}

int main(int argc, char **argv)
{
	const struct trial models[] = {
		{ .kinds = KIND(COUNTER) | KIND(SWITCHES) | KIND(SWITCH_COUNTS) | KIND(FAULT_COUNTS),
		  .is_filtered = true },
		{ .kinds = KIND(WAITS) | KIND(WAKERS) | KIND(LOCKS) },
		{ .kinds = KIND(STACK_COPIES) | KIND(LABELS) },
		{ .kinds = PROBE_KINDS & ~USER_PROBES, .probe_flags = KSTROBE_PROBE_SUM },
		{ .kinds = USER_PROBES },
	};

	soak_init();
	stride = number_argument(argc, argv, 3);
	fails_onwards = !strcmp(argv[2], "onwards");
	prepare_faults();
	make_resident();

	walk_loads(argv[1]);
	for (size_t i = 0; i < COUNT_OF(models); i++)
		walk_trials(models[i]);
	assert_int_equal(captures_running(), 0);
	assert_done(syscall(SYS_delete_module, "kstrobe", O_NONBLOCK));

	printf("{\"failed\": %lu, \"made_do\": %lu}\n", failed, made_do);
	return 0;
}
