/* SPDX-License-Identifier: GPL-2.0 */
/* What a script prints, in bpftrace's two forms. */
#pragma once

#include "lib/script/table.h"

/* What only the machine that a script runs on knows. Strings are the caller's to free. */
struct script_host {
	/* A line for each frame, fit for a terminal. */
	char *(*describe_stack)(void *data, guint64 stack, guint indent);
	char *(*name_address)(void *data, guint64 address, gboolean is_user);
	gint64 (*to_unix_ns)(guint64 time_ns);
	void (*write)(void *data, const char *text, gsize length);
	void *data;
};

/* The entries of a map that are to be printed. */
struct script_listing {
	const ScriptTable *table;
	const GPtrArray *entries;
	guint64 divisor;
};

typedef struct script_output {
	const struct script_style *style;
	struct script_host host;
	GString *text; /* not yet written */
} ScriptOutput;

struct script_style {
	const char *name;
	/* @type is "printf", "time" or "join". */
	void (*message)(ScriptOutput *output, const char *type, const char *text);
	void (*value)(ScriptOutput *output, struct script_type type, union script_value value);
	void (*map)(ScriptOutput *output, const struct script_listing *listing);
	void (*attached)(ScriptOutput *output, guint probes);
	void (*lost)(ScriptOutput *output, guint64 events);
	const char *before_maps; /* at the end */
};

#define SCRIPT_STYLES "text|json"

extern const struct script_style script_text_style, script_json_style;

/* NULL if there is none. */
const struct script_style *script_style_find(const char *name);

/* Hands the text so far to the host. */
void script_output_flush(ScriptOutput *output);

/* The last @top entries, or with 0 all. */
void script_output_map(ScriptOutput *output, const ScriptTable *table, guint64 top, guint64 divisor);

/* For the styles. A foreign string comes back fit for a terminal. */
char *script_output_describe(const ScriptOutput *output, struct script_type type, union script_value value);
char *script_output_describe_keys(const ScriptOutput *output, const ScriptTable *table,
				  const struct script_entry *entry, const char *separator);
union script_value script_listing_value(const struct script_listing *listing, const struct script_entry *entry);

/* The first bucket that is not empty, and the one after the last. */
void script_listing_span(const struct script_listing *listing, const struct script_entry *entry, guint *first,
			 guint *end);
