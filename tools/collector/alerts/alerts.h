/* SPDX-License-Identifier: GPL-2.0 */
/* Each build that a rule's service runs has a record in the store, and is judged once, against the build before it. */
#pragma once

#include "tools/collector/routes.h"

void alerts_start(Collector *collector);
gboolean alerts_serve(Collector *collector, Request *request, GError **error);
