/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What is known under one build id: the files that are indexed, and those that were sampled. A file without a build id
 * is a build by itself. Each fact is a record of its own, so collectors never write over each other's, and one range of
 * keys holds them all. Once it is read, a build never changes.
 */
#pragma once

#include <jansson.h>

#include "daemon/symbolize/identity.h"
#include "tools/collector/store/store.h"

#define RECORD_BUILD "symbol_build"

/* A record's key is its build's, one of these, and for the first two a file id. */
#define FACT_FILE     "/file/"
#define FACT_SIGHTING "/sighting/"
#define FACT_FETCH    "/fetch" /* debuginfod has been asked lately */

enum file_source {
	FROM_UPLOAD,
	FROM_DEBUGINFOD,
	FROM_HOST,
};

/* What an index has, from the poorest. */
enum file_grade {
	GRADE_NOTHING,
	GRADE_SUPPLEMENT, /* no index, but DWARF that other debug files share: the file itself is kept */
	GRADE_SYMBOLS,
	GRADE_SOME_LINES,
	GRADE_COMPLETE,
};

/* Bytes in the store, by their hash. */
struct blob {
	guint64 digest, bytes;
};

struct stored_file {
	struct identity identity;
	char *name, *problem;
	enum file_source source;
	enum file_grade grade;
	guint64 extent, code_hash; /* as in elf_purpose.h */
	guint64 symbol_bytes;
	struct blob blob;
	struct blob code; /* as in code.h; of no bytes if none is kept */
	gint64 time_ms;
};

struct sighting {
	struct identity identity;
	char *path;
	gint64 time_ms;
};

typedef struct build {
	GArray *files, *sightings;
	gboolean was_fetched;
} Build;

char *build_key(const struct identity *identity);

/* Of the @records from *@at on that are of one build, which it steps over. Those of other versions do not count. */
Build *build_from_records(const GArray *records, guint *at);
Build *build_ref(Build *build);
void build_unref(Build *build);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Build, build_unref)

/* Both are NULL if there is none. */
const struct stored_file *build_find_file(const Build *build, const char *file_id);
const struct sighting *build_find_sighting(const Build *build, const char *file_id);

/* As their records have them. */
json_t *stored_file_to_json(const struct stored_file *file);
json_t *sighting_to_json(const struct sighting *sighting);

/* A copy of an untrusted name or path that is UTF-8, and not too long. */
char *build_copy_name(const char *name);
