// SPDX-License-Identifier: GPL-2.0
#include <linux/uprobes.h>

typeof(uprobe_unregister_nosync) *probe = uprobe_unregister_nosync;
