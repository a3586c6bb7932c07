/* SPDX-License-Identifier: MIT */
/* Holds a process to KSTROBE_HEAP_MAX_RATE_HZ. A tracer could not: each hit costs a trap, recorded or not. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Returns a sample's new weight, or zero to drop it; on average, @weight. The lightest go first. */
size_t rate_cap_apply(size_t weight, uint64_t now_ns);
