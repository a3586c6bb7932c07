/* SPDX-License-Identifier: GPL-2.0 */
/* Which handler answers a request. docs/api.md describes each route. */
#pragma once

#include "tools/server/access.h"
#include "tools/server/request.h"

/* A usage error answers 400, an HTTP_ERROR its own status, and any other 503, which a client may try again. */
typedef gboolean (*route_handler)(void *owner, Request *request, GError **error);

/* A handler that takes its owner as an @Owner. The compiler checks that it does. */
#define HANDLER_OF(Owner, handler) \
	_Generic(&(handler), gboolean(*)(typeof(Owner) *, Request *, GError **) : (route_handler)(handler))

struct route {
	const char *method;
	const char *path; /* one that ends with a slash takes all below it, unless it is the slash alone */
	enum right right;
	gboolean takes_file; /* its body goes to the disk */
	route_handler handle;
	const char *parameters; /* that it takes, with spaces between; or NULL */
	guint64 max_body_bytes;
};

struct route_group {
	const struct route *routes; /* up to one of zeros */
	void *owner;
};

/* Searches @groups, up to one of zeros. Sets an HTTP_ERROR if there is none. */
const struct route *route_find(const struct route_group *groups, const char *method, const char *path, void **owner,
			       GError **error);
