/* SPDX-License-Identifier: GPL-2.0 */
/* Google's pprof format. Each sample type becomes a series, but for one that counts the samples of the next. */
#pragma once

#include "lib/profile.h"

#define PPROF_MAX_BYTES (256U << 20)

/* Takes the message, not its gzip wrapping. Every id in it is checked. */
Profile *pprof_decode(const guint8 *message, gsize size, GError **error);
