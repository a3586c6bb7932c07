/* SPDX-License-Identifier: GPL-2.0 */
/* Files, or this host's spool, as the viewer's archive. Each query reads them anew, so it sees what has been added. */
#pragma once

#include "daemon/annotate/downloads.h"
#include "tools/server/archive.h"

/* It owns all of these. */
typedef struct local_archive {
	/* As typed. */
	GStrv paths, symbols, sources, schema_names;
	char *folder, *socket;

	/* Worked out from those. */
	Archive archive;
	GPtrArray *schemas;
	Turnstile *reading;
	Downloads *downloads;
} LocalArchive;

/* Fails if the files cannot be read. A spool may come later. */
gboolean local_archive_prepare(LocalArchive *local, GError **error);
void local_archive_deinit(LocalArchive *local);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LocalArchive, local_archive_deinit)
