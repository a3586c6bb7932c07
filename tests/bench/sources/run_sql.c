// SPDX-License-Identifier: GPL-2.0
/* run_sql FILE [ROUNDS]: runs each line on a database in memory, and prints a hash of all results. */
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

static int add_row(void *hash, int count, char **values, char **names)
{
	(void)names;
	for (int i = 0; i < count; i++)
		for (const char *at = values[i] ? values[i] : ""; *at; at++)
			*(unsigned long *)hash = *(unsigned long *)hash * 31 + *at;
	return 0;
}

int main(int argc, char **argv)
{
	FILE *script = argc > 1 ? fopen(argv[1], "r") : NULL;
	static char line[4096];
	unsigned long hash = 0;
	sqlite3 *database;

	if (!script)
		return 2;
	for (int rounds = argc > 2 ? atoi(argv[2]) : 1; rounds > 0; rounds--) {
		sqlite3_open(":memory:", &database);
		for (rewind(script); fgets(line, sizeof(line), script);) {
			if (sqlite3_exec(database, line, add_row, &hash, NULL)) {
				fprintf(stderr, "%s: %s", sqlite3_errmsg(database), line);
				return 1;
			}
		}
		sqlite3_close(database);
	}
	printf("%lx\n", hash);
	return 0;
}
