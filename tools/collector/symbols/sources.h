/* SPDX-License-Identifier: GPL-2.0 */
/* The sources that were uploaded for an indexed file, as one bundle: each path and then its text, each with a NUL. */
#pragma once

#include "tools/collector/symbols/build.h"

/* Sets @bundle to NULL if there is none. */
gboolean sources_get(Store *store, const struct stored_file *file, GBytes **bundle, GError **error);

/* The text, which is the bundle's, or NULL. */
const char *sources_find(GBytes *bundle, const char *path);
