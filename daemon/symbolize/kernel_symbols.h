/* SPDX-License-Identifier: GPL-2.0 */
/* The running kernel and its modules, from /proc/kallsyms. For one thread at a time. */
#pragma once

#include "daemon/symbolize/identity.h"

#define PATH_KERNEL "[kernel]"

struct kernel_binary {
	char *path; /* "[kernel]", or a module's name in brackets */
	struct identity identity;
	guint64 start, end;
};

typedef struct kernel_symbols KernelSymbols;

/* Reads nothing yet. @proc and @sys are where those file systems are. */
KernelSymbols *kernel_symbols_create(const char *proc, const char *sys);
void kernel_symbols_destroy(KernelSymbols *symbols);

/* Modules may have changed; they are looked at again when next needed. Earlier results become invalid. */
void kernel_symbols_doubt(KernelSymbols *symbols);

/* NULL for code that the kernel generated, and for any address if the kernel hides them. */
const struct kernel_binary *kernel_symbols_locate(KernelSymbols *symbols, guint64 address);
gboolean kernel_symbols_hidden(KernelSymbols *symbols);

/* The function at @offset in the binary with this path and build id, if that is loaded now. */
const char *kernel_symbols_find(KernelSymbols *symbols, const char *path, const char *build_id, guint64 offset);
