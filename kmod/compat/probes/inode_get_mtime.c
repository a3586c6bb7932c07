// SPDX-License-Identifier: GPL-2.0
#include <linux/fs.h>

typeof(inode_get_mtime) *probe = inode_get_mtime;
