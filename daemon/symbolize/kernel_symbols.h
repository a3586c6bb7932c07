/* SPDX-License-Identifier: GPL-2.0 */
/* The functions of the running kernel and its modules, from /proc/kallsyms. They outlast their module. For any thread.
 */
#pragma once

#include "daemon/symbolize/kernel_modules.h"

#define PATH_KERNEL "[kernel]"

typedef struct kernel_symbols KernelSymbols;

/* Reads nothing yet. @proc and @sys are where those file systems are. */
KernelSymbols *kernel_symbols_create(const char *proc, const char *sys);
void kernel_symbols_destroy(KernelSymbols *symbols);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KernelSymbols, kernel_symbols_destroy)

/* Modules have changed. It returns at once, and a thread reads the names. The functions below wait for that. */
void kernel_symbols_read_soon(KernelSymbols *symbols);

/* The kernel's own code, or NULL if the kernel hides its addresses. */
const struct kernel_binary *kernel_symbols_core(KernelSymbols *symbols);

/* The function at @offset in the binary with this path and build id, or NULL. */
char *kernel_symbols_find(KernelSymbols *symbols, const char *path, const char *build_id, guint64 offset);

/* The same, with the offset at which it starts. */
char *kernel_symbols_locate(KernelSymbols *symbols, const char *path, const char *build_id, guint64 offset,
			    guint64 *start);
