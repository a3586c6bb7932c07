// SPDX-License-Identifier: GPL-2.0
/* For each series, its summary and its function table. */
#include "lib/format/format.h"
#include "lib/function_table.h"
#include "lib/summary.h"

gboolean format_top(const struct report *report, FILE *out, GError **error)
{
	for (guint i = 0; i < report->series->len; i++) {
		const struct series *series = report->series->pdata[i];
		g_autoptr(FunctionTable) table = function_table_create(report->profile, series, &report->view, error);

		if (!table)
			return FALSE;

		summary_print(report->profile, series, out);
		function_table_print(table, out, report->max_rows, 0);
		if (report->max_rows && table->rows->len > report->max_rows)
			fprintf(out, "(%u more; --rows 0 shows all)\n", table->rows->len - report->max_rows);
		if (i + 1 < report->series->len || report->is_one_of_many)
			fputc('\n', out);
	}
	return TRUE;
}
