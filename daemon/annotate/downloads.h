/* SPDX-License-Identifier: GPL-2.0 */
/* Sources and executables from debuginfod. Its answers, "not found" too, are kept for a while. For any thread. */
#pragma once

#include "daemon/annotate/source_file.h"

typedef struct downloads Downloads;

/* @servers has spaces between them. Without any, it gives NULL. */
Downloads *downloads_create(const char *servers);
void downloads_destroy(Downloads *downloads);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Downloads, downloads_destroy)

/* Looks for a file, as in source_file.h. */
gboolean downloads_source(Downloads *downloads, const char *build_id, const char *path, SourceFile *file,
			  GError **error);

/* A descriptor whose position others share. -1 without an error if the servers do not have it. */
int downloads_executable(Downloads *downloads, const char *build_id, GError **error);
