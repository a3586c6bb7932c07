// SPDX-License-Identifier: GPL-2.0
#include <linux/fs.h>

size_t probe = offsetof(struct file, f_ref);
