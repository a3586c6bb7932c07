/* SPDX-License-Identifier: GPL-2.0 */
/* `kstrobed --check`. */
#pragma once

#include "daemon/policy/config.h"

/* Prints what would run, or fails for a profile or trigger that the queue would never let run on this host. */
gboolean check_config(const Config *config, GError **error);
