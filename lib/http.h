/* SPDX-License-Identifier: GPL-2.0 */
/* Requests to HTTP servers. They block, and any thread may make them. No proxy is used, and no redirect followed. */
#pragma once

#include <glib.h>

/* An error's code is the status of an answer. A server's handlers use the domain as well. */
#define HTTP_ERROR http_error_quark()

GQuark http_error_quark(void);

/* Sets an error of that domain, and returns FALSE. */
gboolean http_fail(GError **error, int status, const char *format, ...) G_GNUC_PRINTF(3, 4);

struct http_peer {
	const char *url;     /* http or https, to which paths are appended; it may have a user and a password */
	const char *token;   /* sent as a bearer's, or NULL */
	const char *ca_file; /* in place of the system's authorities, or NULL */
};

/* The first bytes of a file, which are read as they are sent. */
struct http_file {
	int fd;
	guint64 bytes;
};

struct http_call {
	const char *method;	    /* NULL is POST with a body, and GET without */
	const char *path;	    /* with its query, escaped */
	const char *const *headers; /* "Name: value", up to a NULL; or NULL */
	GBytes *body;
	const struct http_file *file; /* in place of a body, or NULL */
	guint timeout_ms;	      /* for all of it; 0 is 30 s */
	gsize max_reply_bytes;	      /* 0 is 64 MiB */
	const gint *cancelled;	      /* optional and atomic; once it is set, the call fails within a second */
	guint *retry_after_s;	      /* optional; gets the answer's Retry-After, or 0 */
};

/* The body of a 2xx answer, with a NUL after it. Any other status is an HTTP_ERROR, and no answer a KSTROBE_ERROR. */
GBytes *http_request(const struct http_peer *peer, const struct http_call *call, GError **error);

/* Its URL, without a user or a password. */
char *http_peer_name(const struct http_peer *peer);

/* Appends "?name=value" or "&name=value" to @path, unless @value is NULL. */
void http_add_parameter(GString *path, const char *name, const char *value);

/* A usage error that names @what, unless @url is of http or https. */
gboolean http_check_url(const char *what, const char *url, GError **error);

/* The one word in a file, of at least 16 characters. */
char *http_read_token(const char *path, GError **error);
