// SPDX-License-Identifier: GPL-2.0
/* Commits the fault that `insmod faulty.ko fault=NAME` names, to prove that the guests' checkers see it. */
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/string.h>

#define LEAKED_BLOCKS 16

static char *fault = "";
module_param(fault, charp, 0);

static void warn(void)
{
	WARN_ON(true);
}

static void use_after_free(void)
{
	int *block = kzalloc(sizeof(*block), GFP_KERNEL);
	int *stale = block;

	if (!block)
		return;

	OPTIMIZER_HIDE_VAR(stale);
	kfree(block);
	pr_info("read %d\n", READ_ONCE(*stale));
}

static void lock_both(struct mutex *first, struct mutex *second)
{
	mutex_lock(first);
	mutex_lock(second);
	mutex_unlock(second);
	mutex_unlock(first);
}

static void lock_inversion(void)
{
	static DEFINE_MUTEX(one);
	static DEFINE_MUTEX(other);

	lock_both(&one, &other);
	lock_both(&other, &one);
}

/* Several blocks, since a stale pointer to one or two may linger on a stack. */
static void leak(void)
{
	for (int i = 0; i < LEAKED_BLOCKS; i++) {
		void *block = kzalloc(200, GFP_KERNEL);

		barrier_data(block);
	}
}

static const struct {
	const char *name;
	void (*commit)(void);
} faults[] = {
	{ "warn", warn },
	{ "use_after_free", use_after_free },
	{ "lock_inversion", lock_inversion },
	{ "leak", leak },
};

static int __init faulty_init(void)
{
	for (int i = 0; i < ARRAY_SIZE(faults); i++) {
		if (!strcmp(fault, faults[i].name)) {
			faults[i].commit();
			return 0;
		}
	}
	return -EINVAL;
}

static void __exit faulty_exit(void)
{
}

module_init(faulty_init);
module_exit(faulty_exit);
MODULE_DESCRIPTION("Deliberate faults, for testing kstrobe's test harness");
MODULE_LICENSE("GPL");
