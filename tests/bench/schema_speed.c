// SPDX-License-Identifier: GPL-2.0
/* schema_speed RECORDING SCHEMA...: prints the nanoseconds of CPU time that applying all of them takes. */
#include <stdio.h>
#include <time.h>

#include "lib/error.h"
#include "lib/read/files.h"
#include "lib/schema/schema.h"

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Profile) profile = read_files((const char *[]){ argv[1], NULL }, &error);
	clock_t ticks = 0;

	for (int i = 2; i < argc && !error; i++) {
		g_autoptr(Schema) schema = schema_load(argv[i], NULL, &error);
		clock_t start = clock();

		if (schema && schema_apply(schema, profile, NULL, &error))
			ticks += clock() - start;
	}
	if (error)
		return error_report(error);
	printf("%.0f\n", 1e9 * (double)ticks / CLOCKS_PER_SEC);
	return 0;
}
