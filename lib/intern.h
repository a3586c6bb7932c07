/* SPDX-License-Identifier: GPL-2.0 */
/* Gives each distinct run of bytes a small id, from 1 upwards in order of arrival. Keys are compared whole. */
#pragma once

#include <glib.h>

typedef struct intern Intern;

Intern *intern_create(void);
void intern_destroy(Intern *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Intern, intern_destroy)

/* Makes room for @count keys in all, which spares a table that will get them from growing step by step. */
void intern_reserve(Intern *table, gsize count);

/* The id of @key, which is copied if it is new. A new key's id equals intern_count() afterwards. No key is NULL. */
guint32 intern_add(Intern *table, const void *key, gsize size);

/* Speeds the adding of @key a little later: a large table is mostly outside the CPU's caches. */
void intern_expect(const Intern *table, const void *key, gsize size);

/* The id of @key, or 0. */
guint32 intern_find(const Intern *table, const void *key, gsize size);

/* The copy is aligned to 8 bytes, and stays where it is for the table's life. @size may be NULL. */
const void *intern_key(const Intern *table, guint32 id, gsize *size);

guint32 intern_count(const Intern *table);
