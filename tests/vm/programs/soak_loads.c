// SPDX-License-Identifier: GPL-2.0
/*
 * soak_loads MODULE CYCLES: loads and unloads the module, with a capture of each profiler in turn between the two.
 * Meanwhile a thread opens the device whenever it can. It prints as JSON how often each has worked.
 */
#include <pthread.h>

#include "soak_trial.h"

#include <cmocka.h>

static bool is_over;
static unsigned long opens;

static void *keep_opening(void *)
{
	while (!__atomic_load_n(&is_over, __ATOMIC_RELAXED)) {
		int fd = open(KSTROBE_DEVICE, O_RDWR | O_CLOEXEC);

		if (fd >= 0) {
			assert_done(ioctl(fd, KSTROBE_IOC_HELLO, HELLO));
			close(fd);
			__atomic_add_fetch(&opens, 1, __ATOMIC_RELAXED);
		} else {
			assert_true(errno == ENOENT || errno == ENODEV || errno == ENXIO);
		}
		usleep(20000);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	uint64_t cycles, cycle;
	pthread_t opener;
	int module;

	soak_init();
	cycles = number_argument(argc, argv, 2);
	assert_done(module = open(argv[1], O_RDONLY | O_CLOEXEC));
	assert_int_equal(pthread_create(&opener, NULL, keep_opening, NULL), 0);

	for (cycle = 0; cycle < cycles; cycle++) {
		struct trial trial = { .kinds = 1U << cycle % KINDS };

		assert_done(syscall(SYS_finit_module, module, "", 0));
		trial_open(&trial);
		assert_int_equal(trial_start(&trial), 0);
		trial_work(&trial);
		assert_refused(syscall(SYS_delete_module, "kstrobe", O_NONBLOCK), EWOULDBLOCK);
		/* With no STOP, so that whatever the close leaves running meets code that is gone. */
		trial_close(&trial);
		while (syscall(SYS_delete_module, "kstrobe", O_NONBLOCK))
			assert_int_equal(errno, EWOULDBLOCK);
	}

	__atomic_store_n(&is_over, true, __ATOMIC_RELAXED);
	assert_int_equal(pthread_join(opener, NULL), 0);
	printf("{\"cycles\": %lu, \"opens\": %lu}\n", cycle, opens);
	return 0;
}
