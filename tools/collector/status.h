/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "tools/collector/routes.h"

/* It asks the store, so it serves as a check of health too. */
gboolean status_serve(Collector *collector, Request *request, GError **error);
