/* SPDX-License-Identifier: GPL-2.0 */
/* Keys of --by that samples do not carry, such as buckets and the leaf's file, become labels that views group by. */
#pragma once

#include "lib/query/query.h"
#include "lib/view.h"

/* Gives each sample a label for each such key, under the key's name, and takes LABEL_TIME away. */
void grouping_add_labels(const Query *query, Profile *profile, const struct view *view);
