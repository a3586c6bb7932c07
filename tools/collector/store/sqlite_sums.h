/* SPDX-License-Identifier: GPL-2.0 */
/* The SQLite store's passes over its rows. Each takes the connection of a transaction, and fails through it. */
#pragma once

#include "tools/collector/store/sqlite_database.h"
#include "tools/collector/store/store.h"

/* As the functions of the same names in store.h. */
GArray *sqlite_list_series(Connection *connection, const struct store_range *range);
GArray *sqlite_list_labels(Connection *connection, const struct store_choice *choice);
GArray *sqlite_sum(Connection *connection, const struct store_choice *choice);
