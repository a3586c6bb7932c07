/* SPDX-License-Identifier: GPL-2.0 */
/* A diff as a table, as JSON and as sentences. A @max_rows of 0 is no limit. */
#pragma once

#include <jansson.h>

#include "lib/diff/diff.h"

void diff_print(const Diff *diff, guint max_rows, FILE *out);

/* Fails if a key has the name of a row's own field. */
json_t *diff_to_json(const Diff *diff, guint max_rows, GError **error);

/* One row of that. */
json_t *diff_row_to_json(const Diff *diff, const struct diff_row *row);

/* Such as "parse: self +5.2% (+2.4% to +8.0%)", or NULL for a row that does not cross the threshold. */
char *diff_describe_crossing(const struct diff_row *row);
