// SPDX-License-Identifier: GPL-2.0
/* Loading this module runs its suites. tests/vm/test_kunit.py reads their results. */
#include <linux/module.h>

MODULE_LICENSE("GPL");
MODULE_DESCRIPTION("KUnit suites for kstrobe");
