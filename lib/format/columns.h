/* SPDX-License-Identifier: GPL-2.0 */
/* A JSON object and named arrays of numbers, which a browser uses without parsing them. docs/api.md has the layout. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdio.h>

enum column_type {
	COLUMN_U8,
	COLUMN_U32,
	COLUMN_F64,
};

struct column {
	const char *name;
	enum column_type type;
	const void *numbers;
	gsize count;
};

/* Adds the member "columns" to @head. */
void columns_write(json_t *head, const struct column *columns, gsize count, FILE *out);
