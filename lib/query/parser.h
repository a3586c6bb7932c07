/* SPDX-License-Identifier: GPL-2.0 */
/* What lexer.l and grammar.y call to build a query. A function that returns NULL or FALSE has set the parser's error.
 */
#pragma once

#include "lib/query/query.h"

struct parser {
	Query *query;
	gboolean wants_keys; /* and not a condition */
	gboolean has_begun;
	struct query_span span; /* of the latest token */
	struct query_span whole;
	guint open_parentheses;
	GError *error; /* the first */
};

struct parser_sign {
	enum query_test test;
	gboolean is_negated;
};

#define parser_fail(parser, span, ...) \
	query_fail((parser)->query, span, (parser)->error ? NULL : &(parser)->error, __VA_ARGS__)

#define PARSER_TOO_DEEP "this is nested deeper than the limit of " G_STRINGIFY(QUERY_MAX_NESTING) " levels; flatten it"

/* Parses from the end of the parser's span. */
void parser_run(struct parser *parser);

/* Hands @memory to the query, and returns it. */
void *parser_keep(struct parser *parser, void *memory);

/* The latest token, bare or in quotes, as a word. */
gboolean parser_word(struct parser *parser, struct query_word *word);

/* Two words that are one value, such as "50 ms" or a date and a time. */
gboolean parser_join_words(struct parser *parser, struct query_word *first, struct query_word second);

/* A word on its own, which is a function's name or the argument of has(). */
struct query_node *parser_name(struct parser *parser, struct query_word name);

/* Appends @value to @list, an OR that it makes if that is NULL. */
struct query_node *parser_list(struct parser *parser, struct query_node *list, struct query_word value);

/* Compares @key with each value of @list. */
struct query_node *parser_compare(struct parser *parser, struct query_span span, struct query_word key,
				  struct parser_sign sign, struct query_node *list);

struct query_node *parser_not(struct parser *parser, struct query_span span, struct query_node *child);
struct query_node *parser_join(struct parser *parser, struct query_span span, enum query_node_kind kind,
			       struct query_node *left, struct query_node *right);
struct query_node *parser_chain(struct parser *parser, struct query_span span, struct query_node *caller,
				struct query_node *callee, gboolean is_direct);

/* frame(), leaf() or has(). */
struct query_node *parser_call(struct parser *parser, struct query_span span, struct query_word name,
			       struct query_node *argument);

/* Both add to the query. @width may be NULL. */
gboolean parser_add_where(struct parser *parser, struct query_span span, struct query_node *root);
gboolean parser_add_key(struct parser *parser, struct query_word word, const struct query_word *width);
