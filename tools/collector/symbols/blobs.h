/* SPDX-License-Identifier: GPL-2.0 */
/* Large runs of bytes in the store, each as records of a few MiB that are compressed by themselves. */
#pragma once

#include "tools/collector/symbols/build.h"

/* Blobs of different files are apart, even if they are equal, so that one can be deleted. */
struct blob blob_of(const struct identity *identity, GBytes *bytes);

gboolean blob_put(Store *store, struct blob blob, GBytes *bytes, GError **error);
gboolean blob_delete(Store *store, struct blob blob, GError **error);

/* Sets @bytes to NULL if a part is gone or damaged. */
gboolean blob_get(Store *store, struct blob blob, GBytes **bytes, GError **error);

/* The same as a descriptor of a file in memory, or -1. */
int blob_open(Store *store, struct blob blob, GError **error);
