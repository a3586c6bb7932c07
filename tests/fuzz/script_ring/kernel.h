/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A made-up kernel, in place of the daemon's way to the module, its side band and its history of modules. Every probe
 * is attached, and nothing comes of itself. It is not among the shared files, since other targets need the real parts.
 */
#pragma once

#include "daemon/capture/backend.h"
#include "daemon/symbolize/kernel_symbols.h"

/* It has a few functions from 2^63 on, and a module 0x10000 further. */
KernelSymbols *fuzz_kernel_symbols(void);

/* From now on the statistics of @capture have @hits more that found the ring full, and as many that were missed. */
void fuzz_kernel_lose(Capture *capture, guint64 hits);
