/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which kernel module was where, and when. Time is cut into eras, in each of which an address has one meaning. A sample
 * keeps its era's number, so it is placed rightly after its module has gone and another has taken the address.
 */
#pragma once

#include "daemon/symbolize/kernel_symbols.h"

typedef struct module_history ModuleHistory;

/*
 * @events is a socket with the kernel's uevents, or -1, and is taken over. @symbols, unless it is NULL, is told to read
 * each module's names while it is loaded.
 */
ModuleHistory *module_history_create(const char *proc, const char *sys, int events, KernelSymbols *symbols);
void module_history_destroy(ModuleHistory *history);

/* For module_history_create(). */
int module_history_subscribe(void);

/* For one thread, and a time that has passed. It looks for changes only if that time is later than its last look. */
guint32 module_history_era(ModuleHistory *history, guint64 time_ns);

/* For any thread. FALSE if no module is known to have held @address throughout @era. */
gboolean module_history_find(ModuleHistory *history, guint32 era, guint64 address, struct kernel_binary *module);
