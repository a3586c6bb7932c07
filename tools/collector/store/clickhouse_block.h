/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Rows to insert, as one block of ClickHouse's Native format. Such a block states its length, so the server refuses
 * one that was cut short, whereas it would keep the first rows of RowBinary.
 */
#pragma once

#include "tools/collector/store/clickhouse_client.h"

typedef struct block Block;

/* @columns are "NAME TYPE", up to a NULL. A type is String, a number of 64 bits, or arrays of those, two deep. */
Block *block_create(const char *const *columns);
void block_destroy(Block *block);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Block, block_destroy)

/* These add to a column, or to its innermost open array. */
void block_add_number(Block *block, guint column, guint64 number);
void block_add_numbers(Block *block, guint column, const guint64 *numbers, gsize count);
void block_add_string(Block *block, guint column, const void *data, gsize size);

/* The outermost array has a @depth of 0. */
void block_end_array(Block *block, guint column, guint depth);

/* As call_insert(), but it does nothing if it has no rows. */
void block_insert(const Block *block, Call *call, const char *table, const char *all);
