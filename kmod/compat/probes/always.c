// SPDX-License-Identifier: GPL-2.0
#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 0)
#error "kstrobe needs Linux 6.1 or later; on this kernel use `kstrobe record --source perf`"
#endif
#if !defined(CONFIG_X86_64) && !defined(CONFIG_ARM64)
#error "kstrobe's module is for x86-64 and arm64; on this machine use `kstrobe record --source perf`"
#endif
#if !defined(CONFIG_PERF_EVENTS) || !defined(CONFIG_TRACEPOINTS) || !defined(CONFIG_CGROUPS) || \
	!defined(CONFIG_HIGH_RES_TIMERS) || !defined(CONFIG_STACKTRACE)
#error "kstrobe needs a kernel with CONFIG_PERF_EVENTS, TRACEPOINTS, CGROUPS, HIGH_RES_TIMERS and STACKTRACE"
#endif

#include <linux/hrtimer.h>
#include <linux/mm.h>
