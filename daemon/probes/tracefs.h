/* SPDX-License-Identifier: GPL-2.0 */
/* Tracepoints and their fields. Where tracefs is not mounted, we use a mount that nobody else sees. For any thread. */
#pragma once

#include "daemon/probes/site.h"
#include "uapi/kstrobe_probe.h"

struct tracepoint_field {
	char *name;
	char *type;	   /* in C, without an array's brackets: "const char *", "char", "__data_loc char[]" */
	char *declaration; /* as tracefs has it: "char comm[16]" */
	guint16 offset, bytes;
	guint16 count; /* of an array's elements; 0 for any other field */
	gboolean is_signed;
	gboolean is_string;  /* it holds its characters, or is a __data_loc of them; a char * is a number */
	gboolean is_dynamic; /* __data_loc */
};

typedef struct tracepoint_format {
	GArray *fields; /* of struct tracepoint_field, without the common_ ones */
} TracepointFormat;

TracepointFormat *tracepoint_format_read(const Site *site, GError **error);
TracepointFormat *tracepoint_format_parse(const char *text);
void tracepoint_format_destroy(TracepointFormat *format);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TracepointFormat, tracepoint_format_destroy)

/* NULL if there is none. */
const struct tracepoint_field *tracepoint_format_find(const TracepointFormat *format, const char *name);

/* A string, a number, or the number at @element of an array. It fails for what the module cannot fetch. */
gboolean tracepoint_field_fetch(const struct tracepoint_field *field, guint element, struct kstrobe_fetch *fetch,
				GError **error);

/* The path by which we reach a file of tracefs. */
char *tracefs_path(const char *name, GError **error);

gboolean tracefs_read_id(const Site *site, guint32 *id, GError **error);

/* See site_finder_tracepoints(). */
GPtrArray *tracefs_find_tracepoints(const char *category, const char *name, GError **error);
