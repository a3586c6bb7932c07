/* SPDX-License-Identifier: GPL-2.0 */
/* Where the samples are that the viewer's routes answer from. Its functions are called from many threads at once. */
#pragma once

#include "daemon/annotate/materials.h"
#include "lib/query/wish.h"
#include "tools/server/turnstile.h"

/* Functions that are annotated at once. Each may hold a binary's code and its sources in memory. */
#define ARCHIVE_ANNOTATIONS 2

enum archive_kind {
	ARCHIVE_FILES,
	ARCHIVE_HOST, /* a spool */
	ARCHIVE_FLEET,
};

/* Which samples a request is about. */
struct demand {
	const Wish *wish;
	Selection *selection;
	struct time_range range;
	char *const *files; /* their numbers in the archive, from 1; or NULL for all */
};

typedef struct archive Archive;

struct archive {
	enum archive_kind kind;
	const char *const *file_names; /* of ARCHIVE_FILES */
	const GPtrArray *schemas;      /* that a request may name, beside the shipped ones; or NULL */
	Turnstile *annotating;
	void *owner;

	/* A sum that the selection has marked. Where there is no batch, it sets an HTTP_ERROR of 404. */
	Profile *(*read)(const Archive *archive, const struct demand *demand, GError **error);

	/* They read no source at the path that a profile names. */
	Materials *(*open_materials)(const Archive *archive, GError **error);
};
