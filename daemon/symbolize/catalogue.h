/* SPDX-License-Identifier: GPL-2.0 */
/* The ELF files in some folders and below them, to be found by file id, build id or name. */
#pragma once

#include "daemon/symbolize/identity.h"

typedef struct catalogue Catalogue;

/*
 * A single file may stand for a folder. Links to files are followed, and links to folders are not. More than @max_files
 * of any kind are an error, before one is read.
 */
Catalogue *catalogue_create(const char *const *folders, guint max_files, GError **error);
void catalogue_destroy(Catalogue *catalogue);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Catalogue, catalogue_destroy)

/* The path of the nth file with @key, or NULL. Those of one key are sorted by size, the largest first. */
const char *catalogue_find(const Catalogue *catalogue, const char *key, guint nth);
