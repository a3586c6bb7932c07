// SPDX-License-Identifier: GPL-2.0
#include "tests/fuzz/shared/clock.h"

#include <time.h>

#define BOOT_UNIX_NS (1700000000 * NS_PER_SECOND)

int __real_clock_gettime(clockid_t clock, struct timespec *now);
int __wrap_clock_gettime(clockid_t clock, struct timespec *now);

static guint64 now_ns;

void fuzz_clock_reset(void)
{
	now_ns = 100 * NS_PER_SECOND;
}

guint64 clock_now_ns(void)
{
	return __atomic_add_fetch(&now_ns, NS_PER_MS, __ATOMIC_RELAXED);
}

gint64 clock_to_unix_ns(guint64 time_ns)
{
	return (gint64)(BOOT_UNIX_NS + time_ns);
}

gint64 clock_namespace_offset_ns(pid_t pid G_GNUC_UNUSED)
{
	return 0;
}

/* Regular expressions are timed by this one. libFuzzer goes by the wall clock. */
int __wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
	*now = (struct timespec){};
	return clock == CLOCK_MONOTONIC ? 0 : __real_clock_gettime(clock, now);
}
