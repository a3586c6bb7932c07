/* SPDX-License-Identifier: GPL-2.0 */
/* Who may ask what. */
#pragma once

#include "tools/collector/settings.h"

/* A request's headers, or NULL. */
struct credentials {
	const char *authorization, *host, *origin, *fetch_site;
};

/* Sets an HTTP_ERROR if it may not. On loopback, a right that has no token is everyone's, and elsewhere no one's. */
gboolean access_check(const Settings *settings, gboolean is_loopback, enum right right,
		      const struct credentials *credentials, GError **error);
