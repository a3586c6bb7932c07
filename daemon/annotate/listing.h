/* SPDX-License-Identifier: GPL-2.0 */
/* Where in one function the samples fell: its source lines and instructions, as data for any kind of display. */
#pragma once

#include "lib/intern.h"

/* A sample counts once, in the function's innermost frame. Code that was inlined into the function is its own. */
struct share {
	guint64 self;
	guint64 total; /* with callees */
};

struct sampled_place {
	guint64 offset; /* as a location has it */
	struct share share;
};

/* All texts are untrusted, and last as long as the listing. */
struct listed_name {
	const char *full, *brief;
};

struct listed_file {
	const char *path;
	const char *origin;   /* as in source_file.h; NULL if it was not read */
	const char *found_as; /* likewise */
	const char *problem;  /* a clause that says why it was not, or NULL */
	gboolean is_newer;    /* than the profile */
};

struct listed_line {
	const char *file; /* empty if unknown */
	guint32 number;	  /* 0 if unknown */
	const char *text; /* fit to show, with spaces for tabs; NULL if the file was not read */
	struct share share;
};

/* A line of a function that was inlined. A key, so it has no padding. */
struct listed_inline {
	struct listed_name function;
	const char *file;
	guint32 number;
	guint32 caller; /* another of these, or 0 for the listing's function */
};

struct listed_instruction {
	guint64 address;	/* as the binary was linked */
	guint64 target_address; /* of a direct call or jump; otherwise 0 */
	guint size;
	gboolean is_call;
	const char *text;
	struct listed_name target; /* the other function that it calls or jumps to, or NULLs */
	struct listed_name host;   /* the function into which the listing's was inlined here, or NULLs */
	guint32 inlined;	   /* the innermost of the listing's inlines, or 0 */
	const char *file;	   /* with the number, one of the listing's lines */
	guint32 number;
	struct share share;
};

/* The function in one binary. */
typedef struct listing {
	const char *function;
	const char *binary;
	const char *language; /* as in language.h */
	guint32 binary_id;
	gboolean is_kernel;
	struct share share;
	GArray *places;		  /* by offset */
	GArray *lines;		  /* by file and number */
	GArray *files;		  /* those of the lines that are known, in their order */
	GArray *instructions;	  /* by address; none where there is no machine code to be had */
	Intern *inlines;	  /* of struct listed_inline */
	const char *code_problem; /* a sentence that says why instructions are missing, or NULL */
	GStringChunk *texts;
} Listing;

Listing *listing_create(void);
void listing_destroy(Listing *listing);

/* A copy that lasts as long as @listing. Equal texts have equal addresses, and NULL gives NULL. */
const char *listing_keep(Listing *listing, const char *text);

/* The index in @listing's lines of this one, whose file must be one that it keeps. It is added if it is new. */
guint listing_line(Listing *listing, const char *file, guint32 number);

const struct listed_inline *listing_inline(const Listing *listing, guint32 id);

void share_add(struct share *sum, struct share share);
