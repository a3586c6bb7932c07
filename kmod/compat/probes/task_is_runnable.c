// SPDX-License-Identifier: GPL-2.0
#include <linux/sched.h>

typeof(task_is_runnable) *probe = task_is_runnable;
