/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The language of --where and --by, as a syntax tree. docs/query.md says what it means, and selection.h applies it.
 *
 * The tree has no shorthand left in it: `a != b` is NOT over `a == b`, `in` is an OR, and every test of a frame is
 * below a STACK. There is no third truth value, so a comparison with something that is missing is false.
 */
#pragma once

#include <glib.h>

#include "lib/query/pattern.h"

/* Of all the texts of a query together. */
#define QUERY_MAX_BYTES	      16384
#define QUERY_MAX_COMPARISONS 1000
#define QUERY_MAX_KEYS	      32

#define QUERY_MAX_NESTING 64
#define QUERY_MAX_STEPS	  32 /* frames in a chain of calls */

struct query_source {
	const char *name; /* such as "--where" */
	const char *text; /* valid UTF-8 */
};

/* Bytes of a source's text, from @first up to @end. */
struct query_span {
	const struct query_source *source;
	guint32 first, end;
};

struct query_word {
	struct query_span span;
	const char *text; /* without quotes and escapes */
	gboolean is_quoted;
};

enum query_field {
	FIELD_LABEL,
	FIELD_TIME,
	/* The rest are a frame's. */
	FIELD_FUNCTION,
	FIELD_FILE,
	FIELD_LINE,
	FIELD_BINARY,
	FIELD_KIND,
};

enum query_test {
	TEST_EXISTS,
	TEST_EQUAL,
	TEST_MATCH,
	/* The rest have a number. */
	TEST_LESS,
	TEST_LESS_OR_EQUAL,
	TEST_GREATER,
	TEST_GREATER_OR_EQUAL,
};

struct query_comparison {
	enum query_field field;
	enum query_test test;
	struct query_word key, value;
	gboolean has_number;
	gint64 number; /* the value in nanoseconds, bytes or as it is; a time is since 1970; a kind is a frame_kind */
	gboolean is_offset; /* a time is since the recording's start instead */
	Pattern *pattern;   /* for TEST_MATCH */
};

enum query_node_kind {
	QUERY_AND,
	QUERY_OR,
	QUERY_NOT,
	QUERY_COMPARISON,
	/* The stack has a frame for each child, in their order from the root. Below it are only tests of frames. */
	QUERY_STACK,
};

struct query_node {
	enum query_node_kind kind;
	struct query_span span; /* the AND that joins several texts has the last one's */
	GPtrArray *children;
	guint height;

	struct query_comparison comparison;

	/* Of a STACK. */
	guint32 direct;	  /* bit N: no frame lies between those of children N - 1 and N */
	gboolean at_leaf; /* the last child's frame is the innermost */
};

/* One of --by. */
struct query_key {
	const char *name; /* in a view, and as a heading */
	enum query_field field;
	struct query_word key;
	gboolean at_leaf;
	gint64 width; /* of a bucket, or 0 */
};

/* It owns all that it points to. */
typedef struct query {
	struct query_node *where; /* NULL keeps every sample */
	GString *where_text;	  /* on one line */
	GPtrArray *comparisons;	  /* the struct query_comparison of that tree, as they were written */
	GArray *keys;		  /* of struct query_key, no name twice */
	const char *caution;	  /* where the text may not mean what it seems to, or NULL */
	struct query_span fault;  /* what the latest error is about */

	gsize bytes;
	GPtrArray *nodes, *memory;
} Query;

Query *query_create(void);
void query_destroy(Query *query);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Query, query_destroy)

/* Adds a condition to those that a sample must meet. Messages call @text by @name. After a failure, only @fault counts.
 */
gboolean query_add_where(Query *query, const char *name, const char *text, GError **error);

/* Likewise adds keys to group by. */
gboolean query_add_keys(Query *query, const char *name, const char *text, GError **error);

/* Whether a condition or a key is about a field from @first to @last. */
gboolean query_uses(const Query *query, enum query_field first, enum query_field last);

/* Such as "function". A label has none. */
const char *query_field_name(enum query_field field);

/* Whether @number passes the test of @comparison, with @bound in place of its own number. */
gboolean query_compare(const struct query_comparison *comparison, gint64 number, gint64 bound);

/* Sets a usage error that shows @span in its text, and returns FALSE. */
gboolean query_fail(Query *query, struct query_span span, GError **error, const char *format, ...) G_GNUC_PRINTF(4, 5);
