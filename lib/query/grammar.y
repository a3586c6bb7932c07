/* SPDX-License-Identifier: GPL-2.0 */
/* The grammar of --where and --by. The query owns all that the actions make, so a failed parse has nothing to free. */
%require "3.6"
%expect 0
%locations
%define api.pure full
%define api.prefix {query_yy}
%define api.token.prefix {TOKEN_}
%define api.location.type {struct query_span}
%define parse.error custom
%define parse.lac full
%param {void *scanner}
%parse-param {struct parser *parser}

%code requires {
#include "lib/query/parser.h"
}

%code {
#define YYLLOC_DEFAULT(span, parts, count)                       \
	do {                                                     \
		(span) = YYRHSLOC(parts, (count) ? 1 : 0);       \
		(span).end = YYRHSLOC(parts, count).end;         \
	} while (0)

#define CHECK(result)            \
	do {                     \
		if (!(result))   \
			YYABORT; \
	} while (0)

int query_yylex(QUERY_YYSTYPE *value, QUERY_YYLTYPE *span, void *scanner);

/* Bison calls this only when its stack is full. */
static void query_yyerror(const QUERY_YYLTYPE *span, void *scanner G_GNUC_UNUSED, struct parser *parser,
			  const char *message G_GNUC_UNUSED)
{
	parser_fail(parser, *span, PARSER_TOO_DEEP);
}
}

%union {
	struct query_word word;
	struct parser_sign sign;
	struct query_node *node;
}

%token END 0
%token BEGIN_CONDITION BEGIN_KEYS AND OR NOT OPEN CLOSE COMMA
%token <word> WORD STRING IN CALLS REACHES
%token <sign> SIGN

%type <word> name value
%type <sign> in
%type <node> any all negation chain unit values

%%

query:
  BEGIN_CONDITION any END	{ CHECK(parser_add_where(parser, @2, $2)); }
| BEGIN_KEYS keys END
;

any:
  all
| any OR all			{ CHECK($$ = parser_join(parser, @$, QUERY_OR, $1, $3)); }
;

all:
  negation
| all AND negation		{ CHECK($$ = parser_join(parser, @$, QUERY_AND, $1, $3)); }
;

negation:
  chain
| NOT negation			{ CHECK($$ = parser_not(parser, @$, $2)); }
;

chain:
  unit
| chain CALLS unit		{ CHECK($$ = parser_chain(parser, @$, $1, $3, TRUE)); }
| chain REACHES unit		{ CHECK($$ = parser_chain(parser, @$, $1, $3, FALSE)); }
;

unit:
  name				{ $$ = parser_name(parser, $1); }
| name SIGN value		{ CHECK($$ = parser_compare(parser, @$, $1, $2, parser_list(parser, NULL, $3))); }
| name in OPEN values CLOSE	{ CHECK($$ = parser_compare(parser, @$, $1, $2, $4)); }
| WORD OPEN any CLOSE		{ CHECK($$ = parser_call(parser, @$, $1, $3)); }
| OPEN any CLOSE		{ $$ = $2; }
;

in:
  IN				{ $$ = (struct parser_sign){ TEST_EQUAL, FALSE }; }
| NOT IN			{ $$ = (struct parser_sign){ TEST_EQUAL, TRUE }; }
;

values:
  value				{ $$ = parser_list(parser, NULL, $1); }
| values COMMA value		{ $$ = parser_list(parser, $1, $3); }
;

name: WORD | STRING;

value:
  name | IN | CALLS | REACHES
| WORD WORD			{ $$ = $1; CHECK(parser_join_words(parser, &$$, $2)); }
;

keys: key | keys COMMA key;

key:
  %empty
| name				{ CHECK(parser_add_key(parser, $1, NULL)); }
| name OPEN value CLOSE		{ CHECK(parser_add_key(parser, $1, &$3)); }
;

%%

#define NEEDS_QUOTES "; a value with signs or spaces in it needs quotes"

static const char *describe_expected(const struct parser *parser, const gboolean *expects)
{
	if (parser->wants_keys)
		return expects[YYSYMBOL_YYEOF] ? "a key such as function, pid or time(1m), or a comma between keys" :
						 "a width and ')', as in time(1m)";
	if (expects[YYSYMBOL_SIGN])
		return "==, !=, =~, !~, <, >, 'in', 'calls' or 'reaches'";
	if (expects[YYSYMBOL_AND])
		return expects[YYSYMBOL_CLOSE] ? "')', 'and' or 'or'" NEEDS_QUOTES : "'and' or 'or'" NEEDS_QUOTES;
	if (expects[YYSYMBOL_NOT])
		return "a condition, such as service == nginx";
	if (expects[YYSYMBOL_COMMA])
		return "',' or ')'" NEEDS_QUOTES;
	if (expects[YYSYMBOL_WORD])
		return expects[YYSYMBOL_OPEN] ? "a function's name, or frame(...)" : "a value; one that has signs or spaces, or is a keyword, needs quotes";
	return "a list, as in: pid not in (1, 2)";
}

static int yyreport_syntax_error(const yypcontext_t *context, void *scanner G_GNUC_UNUSED, struct parser *parser)
{
	yysymbol_kind_t tokens[YYNTOKENS];
	gboolean expects[YYNTOKENS] = { 0 };
	int count = yypcontext_expected_tokens(context, tokens, YYNTOKENS);

	for (int i = 0; i < count; i++)
		expects[tokens[i]] = TRUE;
	parser_fail(parser, *yypcontext_location(context), "%sexpected %s",
		    yypcontext_token(context) == YYSYMBOL_YYEOF ? "the text ends too soon; " : "",
		    describe_expected(parser, expects));
	return 0;
}
