/* SPDX-License-Identifier: GPL-2.0 */
/* The offset tables of the CPython releases that we know. */
#pragma once

#include <glib.h>

#include "uapi/kstrobe.h"

#define PYTHON_KNOWN_RELEASES "3.11 to 3.14"
/* How much of _PyRuntime python_layout_find() needs. */
#define PYTHON_RUNTIME_BYTES 648

/*
 * Sets @python's layout and flags for a 64-bit build. @version is Py_Version, and @runtime is the beginning of
 * _PyRuntime as it is in the file. FALSE if the release is unknown.
 */
gboolean python_layout_find(guint32 version, const guint64 *runtime, struct kstrobe_python *python);
