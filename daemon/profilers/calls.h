/* SPDX-License-Identifier: GPL-2.0 */
/* The functions of --function: how often each stack calls them, and how long those calls take. */
#pragma once

#include "daemon/profilers/probing.h"

extern const struct probing calls_probing, latency_probing;
