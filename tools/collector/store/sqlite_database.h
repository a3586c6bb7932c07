/* SPDX-License-Identifier: GPL-2.0 */
/* An SQLite file with its schema, and connections to it that keep their statements. */
#pragma once

#include <glib.h>
#include <sqlite3.h>

typedef struct database Database;
typedef struct connection Connection;

/* @migrations ends with NULL. The one at index N leads from version N of the schema to the next. */
Database *database_open(const char *path, const char *const *migrations, GError **error);
void database_close(Database *database);

/* Both begin a transaction, for one thread. There is one writer at a time, and any number of readers beside it. */
Connection *database_read(Database *database, GError **error);
Connection *database_write(Database *database, GError **error);

/*
 * Gives @sql, a literal, its parameters, by the letters of @types: i for gint64 or guint64, t for a string and b for
 * GBytes *. They must last while it is stepped. Once anything has failed, a connection does nothing until it ends.
 */
sqlite3_stmt *connection_prepare(Connection *connection, const char *sql, const char *types, ...);

/* Whether there is another row. */
gboolean connection_step(Connection *connection, sqlite3_stmt *statement);

/* For a statement without rows. Returns whether it has changed any. */
gboolean connection_run(Connection *connection, sqlite3_stmt *statement);

/* Takes @error over, unless there has been one before. */
void connection_fail(Connection *connection, GError *error);

/* Commits, or rolls back and gives the first failure. */
gboolean connection_end(Connection *connection, GError **error);
