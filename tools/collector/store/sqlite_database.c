// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/store/sqlite_database.h"

#include "lib/error.h"

#define BUSY_TIMEOUT_MS 10000
#define MAX_IDLE	8

/* A commit is on the disk before it returns. Pages that were freed can be given back to the file system. */
#define SETUP                                                                                                          \
	"PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; PRAGMA synchronous = " \
	"FULL; PRAGMA journal_size_limit = 16777216; PRAGMA cache_size = -32768"

struct database {
	char *path;
	GAsyncQueue *idle;
	GMutex write_lock;
	Connection *writer;
};

struct connection {
	Database *database;
	sqlite3 *handle;
	GHashTable *statements; /* by the address of their SQL */
	GError *error;
};

void connection_fail(Connection *connection, GError *error)
{
	if (connection->error)
		g_error_free(error);
	else
		connection->error = error;
}

static gboolean check(Connection *connection, int result)
{
	if (result != SQLITE_OK && result != SQLITE_DONE && !connection->error)
		error_failed(&connection->error, "%s: %s", connection->database->path,
			     sqlite3_errmsg(connection->handle));
	return !connection->error;
}

static gboolean execute(Connection *connection, const char *sql)
{
	return !connection->error && check(connection, sqlite3_exec(connection->handle, sql, NULL, NULL, NULL));
}

static void finalize(void *statement)
{
	sqlite3_finalize(statement);
}

static void disconnect(void *data)
{
	Connection *connection = data;

	g_hash_table_unref(connection->statements);
	sqlite3_close(connection->handle);
	g_clear_error(&connection->error);
	g_free(connection);
}

static Connection *connect_to(Database *database, GError **error)
{
	Connection *connection = g_new0(Connection, 1);

	connection->database = database;
	connection->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize);
	if (check(connection, sqlite3_open_v2(database->path, &connection->handle,
					      SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, NULL)))
		sqlite3_busy_timeout(connection->handle, BUSY_TIMEOUT_MS);
	if (execute(connection, SETUP))
		return connection;
	g_propagate_error(error, g_steal_pointer(&connection->error));
	disconnect(connection);
	return NULL;
}

sqlite3_stmt *connection_prepare(Connection *connection, const char *sql, const char *types, ...)
{
	sqlite3_stmt *statement = g_hash_table_lookup(connection->statements, sql);
	va_list arguments;

	if (connection->error)
		return NULL;
	if (!statement) {
		if (!check(connection, sqlite3_prepare_v2(connection->handle, sql, -1, &statement, NULL)))
			return NULL;
		g_hash_table_insert(connection->statements, (void *)sql, statement);
	}

	sqlite3_reset(statement);
	va_start(arguments, types);
	for (int i = 0; types[i]; i++) {
		if (types[i] == 'i') {
			sqlite3_bind_int64(statement, i + 1, va_arg(arguments, gint64));
		} else if (types[i] == 't') {
			check(connection,
			      sqlite3_bind_text(statement, i + 1, va_arg(arguments, char *), -1, SQLITE_STATIC));
		} else {
			gsize size;
			const void *data = g_bytes_get_data(va_arg(arguments, GBytes *), &size);

			check(connection, sqlite3_bind_blob64(statement, i + 1, data ?: "", size, SQLITE_STATIC));
		}
	}
	va_end(arguments);
	return statement;
}

gboolean connection_step(Connection *connection, sqlite3_stmt *statement)
{
	int result = connection->error ? SQLITE_DONE : sqlite3_step(statement);

	if (result != SQLITE_ROW)
		check(connection, result);
	return result == SQLITE_ROW;
}

gboolean connection_run(Connection *connection, sqlite3_stmt *statement)
{
	while (connection_step(connection, statement))
		continue;
	return !connection->error && sqlite3_changes(connection->handle);
}

gboolean connection_end(Connection *connection, GError **error)
{
	Database *database = connection->database;
	gboolean is_done;

	for (sqlite3_stmt *statement = NULL; (statement = sqlite3_next_stmt(connection->handle, statement));)
		sqlite3_reset(statement);
	is_done = execute(connection, "COMMIT");
	if (!is_done) {
		sqlite3_exec(connection->handle, "ROLLBACK", NULL, NULL, NULL);
		g_propagate_error(error, g_steal_pointer(&connection->error));
	}

	if (connection == database->writer)
		g_mutex_unlock(&database->write_lock);
	else if (g_async_queue_length(database->idle) < MAX_IDLE)
		g_async_queue_push_front(database->idle, connection);
	else
		disconnect(connection);
	return is_done;
}

static Connection *begin(Connection *connection, const char *sql, GError **error)
{
	if (!connection || execute(connection, sql))
		return connection;
	connection_end(connection, error);
	return NULL;
}

Connection *database_read(Database *database, GError **error)
{
	return begin(g_async_queue_try_pop(database->idle) ?: connect_to(database, error), "BEGIN", error);
}

Connection *database_write(Database *database, GError **error)
{
	g_mutex_lock(&database->write_lock);
	return begin(database->writer, "BEGIN IMMEDIATE", error);
}

static gboolean migrate(Database *database, const char *const *migrations, GError **error)
{
	Connection *connection = database_write(database, error);
	guint latest = g_strv_length((char **)migrations), version = 0;
	g_autofree char *stamp = g_strdup_printf("PRAGMA user_version = %u", latest);
	sqlite3_stmt *statement;

	if (!connection)
		return FALSE;
	statement = connection_prepare(connection, "PRAGMA user_version", "");
	while (connection_step(connection, statement))
		version = sqlite3_column_int(statement, 0);
	if (version > latest)
		error_failed(&connection->error,
			     "%s has version %u of the schema, and this collector knows up to %u; use a newer one",
			     database->path, version, latest);
	for (; version < latest; version++)
		execute(connection, migrations[version]);
	execute(connection, stamp);
	return connection_end(connection, error);
}

Database *database_open(const char *path, const char *const *migrations, GError **error)
{
	Database *database = g_new0(Database, 1);

	database->path = g_strdup(path);
	database->idle = g_async_queue_new_full(disconnect);
	g_mutex_init(&database->write_lock);
	database->writer = connect_to(database, error);
	if (!database->writer || !migrate(database, migrations, error))
		g_clear_pointer(&database, database_close);
	return database;
}

void database_close(Database *database)
{
	g_async_queue_unref(database->idle);
	g_clear_pointer(&database->writer, disconnect);
	g_mutex_clear(&database->write_lock);
	g_free(database->path);
	g_free(database);
}
