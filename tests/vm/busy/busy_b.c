// SPDX-License-Identifier: GPL-2.0
#define HOT hot_b
#include "busy.h"
