/* SPDX-License-Identifier: GPL-2.0 */
/* Opening /dev/kstrobe, and saying why it cannot be used. */
#pragma once

#include <glib.h>

#include "uapi/kstrobe.h"

/*
 * Opens a capture and shakes hands, which fills @hello. Returns the descriptor, or -1 with an error that names the
 * cause and the command that mends it. Where there is no device, it is one line, and KSTROBE_ERROR_NO_MODULE.
 */
int device_open(struct kstrobe_hello *hello, GError **error);
