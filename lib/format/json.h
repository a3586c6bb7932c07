/* SPDX-License-Identifier: GPL-2.0 */
/* What all output in JSON shares. */
#pragma once

#include <jansson.h>

#include "lib/profile.h"

/* An object with the samples and the weight of each cause. */
json_t *json_of_losses(const struct series *series);
