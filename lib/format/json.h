/* SPDX-License-Identifier: GPL-2.0 */
/* What all output in JSON shares. */
#pragma once

#include <jansson.h>

#include "lib/format/format.h"
#include "lib/function_table.h"

/* A string with no character in it that cannot be seen. */
json_t *json_of_name(const char *text);

/* An object with the samples and the weight of each cause. */
json_t *json_of_losses(const struct series *series);

/* All that --format json has but for its rows. */
json_t *json_of_summary(const Profile *profile, const struct series *series);

/* A usage error if one of @view's keys is among @fields, which rows have of their own and which end with NULL. */
gboolean json_check_keys(const struct view *view, const char *const *fields, GError **error);

/* An object with a field for each of the view's keys, and the kind of the row's frame. */
json_t *json_of_keys(const FunctionTable *table, const struct function_row *row);

/* Adds the report's function as the one row, and its callers and callees. */
gboolean json_add_callers(json_t *object, const struct report *report, GError **error);
