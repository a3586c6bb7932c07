/* SPDX-License-Identifier: MIT */
/*
 * A heap that grows past its record is sampled more densely. Those samples are the ones that tend to stay in use, and
 * however long a process runs, it pays for only so many of them.
 */
#pragma once

#include <stddef.h>

/* As a sampled block of less than a period comes into use, and as it goes. */
void growth_add(size_t weight, size_t period);
void growth_remove(size_t weight);

/* The length of a stream's next stretch: @period, or a part of it. */
size_t growth_next_stretch(size_t period);
