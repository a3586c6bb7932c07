/* SPDX-License-Identifier: GPL-2.0 */
/* Where in one function the samples fell: its source lines and instructions, as data for any kind of display. */
#pragma once

#include "daemon/annotate/source_file.h"
#include "daemon/symbolize/offline.h"
#include "lib/view.h"

/* A sample counts once, in the function's innermost frame. Code that was inlined into the function is its own. */
struct share {
	guint64 self;
	guint64 total; /* with callees */
};

/* All texts are untrusted, and last as long as the listing. */
struct listed_line {
	const char *file; /* empty if unknown */
	guint32 number;	  /* 0 if unknown */
	const char *text; /* NULL if the file was not read */
	struct share share;
};

struct listed_instruction {
	guint64 address; /* as the binary was linked */
	const char *text;
	const char *target;  /* the other function that it calls or jumps to, or NULL */
	const char *inlined; /* the function from which it was inlined, or NULL */
	const char *file;    /* with the number, one of the listing's lines */
	guint32 number;
	struct share share;
};

/* The function in one binary. */
typedef struct listing {
	const char *function;
	const char *binary;
	struct share share;
	GArray *lines;	      /* by file and number */
	GArray *instructions; /* by address; none where there is no machine code to be had */
	GStringChunk *texts;  /* equal texts have equal addresses */
} Listing;

struct annotation_request {
	const char *function; /* as typed */
	const struct series *series;
	enum measure measure;
	Offline *binaries;
	struct source_policy sources;
};

/* An array of listings, the hottest first. It may name more of @profile, and says in its notices what is missing. */
GPtrArray *annotation_create(Profile *profile, const struct annotation_request *request, GError **error);

/* The index in @listing's lines of this one, whose file must be one of the listing's texts. It is added if it is new.
 */
guint listing_line(Listing *listing, const char *file, guint32 number);
