/* SPDX-License-Identifier: GPL-2.0 */
/* Which of a build's files may name a sampled binary. Two builds can be given one build id, and neither lends names. */
#pragma once

#include "tools/collector/symbols/build.h"

#define CHOICE_FILES 2

struct choice {
	const struct stored_file *own;		       /* the very file, if it is there */
	const struct stored_file *files[CHOICE_FILES]; /* to be tried in this order, up to a NULL */
	gboolean is_ambiguous;			       /* the build id would give more, but cannot be trusted */
};

/* The binaries that are sampled together, which count as sightings that may not be stored yet. */
GHashTable *company_create(void);
void company_add(GHashTable *company, const struct identity *identity);

/* It points into @build. @company may be NULL. */
struct choice choice_make(const Build *build, const struct identity *sampled, GHashTable *company);

gboolean choice_is_complete(const struct choice *choice);

/* Whether @file, which need not be stored, has the code that was sampled. */
gboolean choice_trusts_code(const struct choice *choice, const struct identity *sampled,
			    const struct stored_file *file);

/* The first problem of its files, or "". */
const char *choice_problem(const struct choice *choice);

/* Whether the index of @a says more than that of @b. */
gboolean choice_is_better(const struct stored_file *a, const struct stored_file *b);
