/* SPDX-License-Identifier: GPL-2.0 */
/* A claim says that one host has been asked for a file. Until it lapses, no other is, and the file may be handed in. */
#pragma once

#include "tools/collector/store/store.h"

typedef struct claims Claims;

Claims *claims_create(Store *store, gint64 lapse_ms);
void claims_destroy(Claims *claims);

/* Sets @is_new if there was none, and the caller is to ask its host. */
gboolean claims_make(Claims *claims, const char *file_id, gboolean *is_new, GError **error);

gboolean claims_find(Claims *claims, const char *file_id, gboolean *is_there, GError **error);
