/* SPDX-License-Identifier: GPL-2.0 */
/* The binaries and sources on this machine, and the sources that debuginfod has. */
#pragma once

#include "daemon/annotate/downloads.h"
#include "daemon/annotate/materials.h"

/* Each list ends with NULL, or is NULL. All must outlast the materials. */
struct local_places {
	char *const *symbols;
	char *const *sources;
	gboolean follows_paths; /* to sources that everyone may read, outside those folders */
	Downloads *downloads;	/* or NULL */
};

Materials *local_materials_create(const struct local_places *places, GError **error);
