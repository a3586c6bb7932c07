/* SPDX-License-Identifier: GPL-2.0 */
/* Who may ask what. */
#pragma once

#include <glib.h>

enum right {
	RIGHT_SEND,
	RIGHT_READ,
	RIGHT_CONTROL, /* it may read too */
	RIGHT_COUNT,
	RIGHT_NONE = RIGHT_COUNT, /* for the viewer's own files, which hold no profile */
};

/* A request's headers, or NULL. */
struct credentials {
	const char *authorization, *host, *origin, *fetch_site;
};

const char *right_name(enum right right);

/* Sets an HTTP_ERROR if it may not. On loopback, a right that has no token is everyone's, and elsewhere no one's. */
gboolean access_check(char *const tokens[RIGHT_COUNT], gboolean is_loopback, enum right right,
		      const struct credentials *credentials, GError **error);
