/* SPDX-License-Identifier: GPL-2.0 */
/* What the collector serves, where and to whom, from its settings. */
#pragma once

#include "tools/collector/collector.h"
#include "tools/server/http_server.h"

typedef struct http_site Site;

/* Checks the address, and reads the certificate. */
Site *site_create(Collector *collector, GError **error);
void site_destroy(Site *site);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Site, site_destroy)
