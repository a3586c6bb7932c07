/* SPDX-License-Identifier: GPL-2.0 */
/* Where a site's integer arguments and return value are. Each sets all of @fetch, as a recorded number. */
#pragma once

#include "daemon/probes/site.h"
#include "uapi/kstrobe_probe.h"

/* From 0. A function's are as at its entry, and are one word. A USDT's have their own size and sign. */
gboolean site_fetch_argument(const Site *site, guint index, struct kstrobe_fetch *fetch, GError **error);

gboolean site_fetch_return_value(const Site *site, struct kstrobe_fetch *fetch, GError **error);

/* Of a USDT. */
guint site_count_arguments(const Site *site);

/* By the assembler's name or bpftrace's, such as "rsp", "sp", "r8d" or "x0". */
gboolean site_fetch_register(const Site *site, const char *name, struct kstrobe_fetch *fetch, GError **error);
