/* SPDX-License-Identifier: GPL-2.0 */
/* A sort for work that is done for each sample, where qsort() would be most of it. */
#pragma once

#include "tools/collector/id_map.h"

/* By their keys. Those with equal keys keep their order. */
void id_sort(struct id_slot *slots, gsize count);
