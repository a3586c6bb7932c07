/* SPDX-License-Identifier: GPL-2.0 */
/* One HTTP request, as a route's handler sees it. */
#pragma once

#include <jansson.h>

#include "lib/http.h"

#define TYPE_TEXT     "text/plain; charset=utf-8"
#define TYPE_HTML     "text/html; charset=utf-8"
#define TYPE_JSON     "application/json"
#define TYPE_PROTOBUF "application/x-protobuf"
#define TYPE_BYTES    "application/octet-stream"

typedef struct request {
	const char *route;	/* its path */
	char *rest;		/* of the path, after a route that ends with a slash */
	GHashTable *parameters; /* by name, a GPtrArray of values that ends with NULL */
	GByteArray *body;	/* empty where the route takes a file */
	int body_fd;		/* a file without a name, or -1 */

	const char *reply_type;
	const char *policy; /* the content security policy, where the reply is a page */
	GBytes *reply;	    /* NULL answers 204 */
	GPtrArray *notices; /* of strings, each of which becomes a Kstrobe-Notice header */
} Request;

void request_init(Request *request);
void request_deinit(Request *request);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, request_deinit)

void request_add_parameter(Request *request, const char *name, const char *value);

/* All its values, or NULL. The second gives the last one. */
char **request_parameters(const Request *request, const char *name);
const char *request_parameter(const Request *request, const char *name);

/* A parameter that is true or false. Without a value it is true. */
gboolean request_switch(const Request *request, const char *name, gboolean *value, GError **error);

/* Both take the reply over, and return TRUE. */
gboolean request_reply(Request *request, const char *type, GBytes *reply);
gboolean request_reply_json(Request *request, json_t *reply);
