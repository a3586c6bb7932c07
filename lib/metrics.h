/* SPDX-License-Identifier: GPL-2.0 */
/* The daemon's status in Prometheus's text format. */
#pragma once

#include <glib.h>

#include "kstrobe/v1/control.pb-c.h"

char *metrics_of_status(const Kstrobe__V1__Status *status);
