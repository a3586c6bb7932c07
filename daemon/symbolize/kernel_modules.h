/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's modules as /proc/modules lists them at one moment. */
#pragma once

#include "daemon/symbolize/identity.h"

#define INIT_PATH_END ":init]"

/* The kernel, a module, or a module's initialisation code. It never changes. */
struct kernel_binary {
	char name[64];
	char path[72]; /* "[kernel]", "[ext4]" or "[ext4:init]" */
	struct identity identity;
	guint64 start, end;	/* a module's end is only a bound, since its size counts its data too */
	gboolean is_in_transit; /* its module is being loaded or unloaded */
};

/*
 * An array of struct kernel_binary, which is empty if the kernel hides addresses. @proc and @sys are where those file
 * systems are. Modules that are where they were in @unchanged, which may be NULL, keep the build ids that it has.
 */
GArray *kernel_modules_read(const char *proc, const char *sys, const GArray *unchanged);

gboolean kernel_modules_have(const GArray *modules, const struct kernel_binary *module);

/* The one of @modules that @address is in, or NULL. */
const struct kernel_binary *kernel_modules_find(const GArray *modules, guint64 address);

/* Sets the build id from a file of ELF notes. */
void kernel_binary_read_notes(struct kernel_binary *binary, const char *path);
