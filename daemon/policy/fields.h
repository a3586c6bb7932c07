/* SPDX-License-Identifier: GPL-2.0 */
/* Fills a struct from a mapping, by a table of its keys. */
#pragma once

#include "daemon/policy/document.h"

enum field_type {
	FIELD_TYPE_OTHER,    /* the caller reads it */
	FIELD_TYPE_TEXT,     /* char * */
	FIELD_TYPE_PATH,     /* char *; a relative one counts from the file's folder */
	FIELD_TYPE_TEXTS,    /* GStrv, from one text or a list */
	FIELD_TYPE_SCHEMAS,  /* GPtrArray *, likewise */
	FIELD_TYPE_BOOLEAN,  /* gboolean */
	FIELD_TYPE_NUMBER,   /* the rest are guint64 */
	FIELD_TYPE_DURATION, /* nanoseconds */
	FIELD_TYPE_BYTES,
	FIELD_TYPE_PERCENT, /* millionths */
};

struct field {
	const char *key; /* NULL ends a table */
	enum field_type type;
	gsize offset;
	guint64 min, max; /* a duration has no most if that is 0 */
};

/* A key that none of @tables has is an error. Those end with NULL. Fields that @map lacks stay as they are. */
gboolean fields_read(const Node *map, const struct field *const *tables, void *object, GError **error);

/* Frees what the fields of @table point at. */
void fields_clear(const struct field *table, void *object);

/* One text, or a list of them. */
GStrv fields_read_texts(const Node *node, GError **error);
gboolean fields_read_boolean(const Node *node, gboolean *value, GError **error);
