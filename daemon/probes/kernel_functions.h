/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's functions, as ftrace lists them or, in a kernel without it, as kallsyms does. */
#pragma once

#include "daemon/probes/site.h"

/* Those that match NAME or MODULE:NAME. It takes the kernel a while. */
GPtrArray *kernel_functions_list(const char *pattern, GError **error);

/* The same, but a name without wildcards is taken on trust, and left for the module to look up. */
GPtrArray *kernel_functions_find(const char *pattern, GError **error);
