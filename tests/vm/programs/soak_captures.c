// SPDX-License-Identifier: GPL-2.0
/*
 * soak_captures SEED SECONDS: starts and kills captures at random, a few at a time, while CPUs come and go. It goes on
 * for that long, and until all that it counts has happened. It prints those counts as JSON.
 */
#include <signal.h>

#include "soak_trial.h"

#include <cmocka.h>

#define WORKERS		3
#define MAX_ROUNDS	40
#define MAX_PAUSE_US	1000000
#define MAX_PATIENCE_US 3000000

enum {
	CHECKED = KINDS,
	KILLED,
	HOTPLUGS,
	/* These need not happen. */
	REFUSED,
	LOST,
	COUNTS
};

static const char *const other_names[] = { "checked", "killed", "hotplugs", "refused", "lost" };

static struct {
	uint64_t counts[COUNTS];
	bool is_over;
} * shared;

static void count(int what, uint64_t number)
{
	__atomic_add_fetch(&shared->counts[what], number, __ATOMIC_RELAXED);
}

/* A bit for each thing that has yet to happen. */
static uint32_t outstanding(void)
{
	uint32_t bits = 0;

	for (int what = 0; what < REFUSED; what++)
		bits |= (uint32_t)!__atomic_load_n(&shared->counts[what], __ATOMIC_RELAXED) << what;
	return bits;
}

static void run_trial(void)
{
	const uint32_t stacks = KSTROBE_PROBE_KERNEL_STACK | KSTROBE_PROBE_USER_STACK;
	struct trial trial = {
		.kinds = (random_number() | (one_in(2) ? outstanding() : 0) | 1U << random_below(KINDS)) & ALL_KINDS,
		.is_filtered = one_in(3),
		.probe_flags = ONE_OF(0, KSTROBE_PROBE_SUM, stacks, stacks | KSTROBE_PROBE_MAY_SAMPLE),
	};
	bool lets_rings_fill = one_in(4);
	int error;

	trial_open(&trial);
	error = trial_start(&trial);
	/* kstrobe_nmi.ko has one counter. */
	if (error == ENOMEM || (error == EBUSY && (trial.kinds & KIND(COUNTER)))) {
		count(REFUSED, 1);
		return;
	}
	assert_int_equal(error, 0);

	for (uint32_t rounds = 1 + random_below(MAX_ROUNDS); rounds; rounds--) {
		trial_work(&trial);
		if (!lets_rings_fill)
			trial_drain(&trial);
		if (one_in(MAX_ROUNDS))
			assert_done(ioctl(trial.fd, KSTROBE_IOC_FLUSH, ARGUMENT(flush)));
	}
	trial_stop_and_check(&trial);

	for (enum kind kind = 0; kind < KINDS; kind++)
		count(kind, trial.records[kind]);
	count(LOST, trial.lost);
	count(CHECKED, 1);
}

static bool is_over(void)
{
	return __atomic_load_n(&shared->is_over, __ATOMIC_RELAXED);
}

static pid_t spawn(void (*function)(void))
{
	uint64_t seed = random_number();
	pid_t child = fork();

	assert_done(child);
	if (child)
		return child;
	random_state = seed;
	function();
	_exit(0);
}

static void run_worker(void)
{
	while (!is_over()) {
		pid_t child = spawn(run_trial);
		int status;

		if (one_in(3)) {
			usleep(random_below(MAX_PATIENCE_US) >> random_below(4));
			assert_done(kill(child, SIGKILL));
		}
		assert_int_equal(waitpid(child, &status, 0), child);
		assert_true(status == 0 || status == SIGKILL);
		count(KILLED, status == SIGKILL);
	}
}

static void set_online(int cpu, const char *value)
{
	char path[64];
	int fd;

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/online", cpu);
	assert_done(fd = open(path, O_WRONLY | O_CLOEXEC));
	assert_done(write(fd, value, 1));
	close(fd);
}

static void run_hotplug(void)
{
	long cpus = sysconf(_SC_NPROCESSORS_ONLN);

	while (!is_over()) {
		int cpu = 1 + random_below(cpus - 1);

		usleep(random_below(MAX_PAUSE_US));
		set_online(cpu, "0");
		usleep(random_below(MAX_PAUSE_US));
		set_online(cpu, "1");
		count(HOTPLUGS, 1);
	}
}

int main(int argc, char **argv)
{
	uint64_t end_ns;
	int status;

	soak_init();
	random_state = number_argument(argc, argv, 1);
	end_ns = now_ns() + number_argument(argc, argv, 2) * 1000000000;
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	assert_true(shared != MAP_FAILED);

	spawn(run_hotplug);
	for (int i = 0; i < WORKERS; i++)
		spawn(run_worker);
	while (now_ns() < end_ns || outstanding()) {
		assert_int_equal(waitpid(-1, &status, WNOHANG), 0);
		usleep(200000);
	}
	__atomic_store_n(&shared->is_over, true, __ATOMIC_RELAXED);
	while (wait(&status) > 0)
		assert_int_equal(status, 0);

	for (int what = 0; what < COUNTS; what++)
		printf("%s\"%s\": %lu", what ? ", " : "{", what < KINDS ? kind_names[what] : other_names[what - KINDS],
		       shared->counts[what]);
	puts("}");
	return 0;
}
