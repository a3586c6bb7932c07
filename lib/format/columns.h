/* SPDX-License-Identifier: GPL-2.0 */
/* A JSON object and named arrays of numbers, which a browser uses without parsing them. docs/api.md has the layout. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdio.h>

enum column_type {
	COLUMN_U8,
	COLUMN_U16,
	COLUMN_U32,
	COLUMN_F64,
};

struct column {
	const char *name;
	enum column_type type;
	const void *numbers;
	gsize count;
};

/* A column of the narrowest type that holds @numbers. It rewrites them in place. */
struct column column_narrow(const char *name, guint32 *numbers, gsize count);

gsize column_bytes(const struct column *column);

/* The member "columns" of a head. */
json_t *columns_describe(const struct column *columns, gsize count);

/* Writes a block, and adds that member to @head. */
void columns_write(json_t *head, const struct column *columns, gsize count, FILE *out);
