/* SPDX-License-Identifier: GPL-2.0 */
/* CUDA's kernel launches, by the stack that made them, with the kernel's name as the innermost frame. */
#pragma once

#include "daemon/profilers/probing.h"

extern const struct probing gpu_probing;
