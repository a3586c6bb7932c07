/* SPDX-License-Identifier: GPL-2.0 */
/* What the collector serves, where and to whom, from its settings. */
#pragma once

#include "tools/collector/collector.h"
#include "tools/server/http_server.h"

typedef struct http_site HttpSite;

/* Checks the address, and reads the certificate. */
HttpSite *http_site_create(Collector *collector, GError **error);
void http_site_destroy(HttpSite *site);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HttpSite, http_site_destroy)
