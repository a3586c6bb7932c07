/* SPDX-License-Identifier: GPL-2.0 */
/* A module that spins in HOT() for as many milliseconds as are written to spin_ms, and for init_ms as it loads. */
#include <linux/jiffies.h>
#include <linux/module.h>
#include <linux/sched.h>

static unsigned int init_ms;
module_param(init_ms, uint, 0);

static __always_inline void spin(unsigned int ms)
{
	unsigned long end = jiffies + msecs_to_jiffies(ms);

	while (time_before(jiffies, end)) {
		for (int i = 0; i < 100000; i++)
			barrier();
		cond_resched();
	}
}

static int HOT(const char *text, const struct kernel_param *parameter)
{
	unsigned int ms;
	int err = kstrtouint(text, 10, &ms);

	if (!err)
		spin(ms);
	return err;
}

module_param_call(spin_ms, HOT, NULL, NULL, 0200);

static int __init busy_start(void)
{
	spin(init_ms);
	return 0;
}

static void __exit busy_stop(void)
{
}

module_init(busy_start);
module_exit(busy_stop);
MODULE_DESCRIPTION("Keeps a CPU busy, for kstrobe's tests");
MODULE_LICENSE("GPL");
