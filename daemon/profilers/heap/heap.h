/* SPDX-License-Identifier: GPL-2.0 */
/* Bytes and objects, allocated and in use: from the USDTs of the preloaded library, and from jemalloc's own dumps. */
#pragma once

#include "daemon/profilers/probing.h"

extern const struct probing heap_probing;
