/* SPDX-License-Identifier: GPL-2.0 */
/* It takes the place of the daemon's clock, and moves by a millisecond whenever it is read. */
#pragma once

#include "daemon/capture/clock.h"

void fuzz_clock_reset(void);
