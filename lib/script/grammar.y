/* SPDX-License-Identifier: GPL-2.0 */
/* The grammar of scripts. The script owns all that the actions make, so a failed parse has nothing to free. */
%require "3.6"
%expect 0
%locations
%define api.pure full
%define api.prefix {script_yy}
%define api.token.prefix {TOKEN_}
%define api.location.type {struct script_place}
%define parse.error custom
%define parse.lac full
%param {void *scanner}
%parse-param {struct script_parser *parser}

%code requires {
#include "lib/script/parser.h"
}

%code {
#define YYLLOC_DEFAULT(place, parts, count) ((place) = YYRHSLOC(parts, (count) ? 1 : 0))

#define CHECK(result)            \
	do {                     \
		if (!(result))   \
			YYABORT; \
	} while (0)

#define NODE(place, kind)		 script_parser_node(parser, place, NODE_##kind)
#define CONSTANT(place, number)		 script_parser_constant(parser, place, number)
#define ADOPT(node, child)		 script_parser_adopt(parser, node, child)
#define PAIR(place, kind, first, second) script_parser_pair(parser, place, NODE_##kind, first, second)
#define BINARY(place, sign, left, right) script_parser_binary(parser, place, sign, left, right)

int script_yylex(SCRIPT_YYSTYPE *value, SCRIPT_YYLTYPE *place, void *scanner);

/* Bison calls this only when its stack is full. */
static void script_yyerror(const SCRIPT_YYLTYPE *place, void *scanner G_GNUC_UNUSED, struct script_parser *parser,
			   const char *message G_GNUC_UNUSED)
{
	script_parser_fail(parser, *place, SCRIPT_TOO_DEEP);
}
}

%union {
	ScriptNode *node;
	enum script_operator sign;
}

%token END 0
%token POINT END_PREDICATE IF ELSE WHILE UNROLL BREAK CONTINUE RETURN BOTH EITHER
%token <node> VALUE VARIABLE MAP BUILTIN TYPE
%token <sign> UPDATE STEP SHIFT EQUALITY ORDER

%type <node> block statements simple compound if expression unary primary target keys arguments

%right '?' ':'
%left EITHER
%left BOTH
%left '|'
%left '^'
%left '&'
%left EQUALITY
%left ORDER
%left SHIFT
%left '+' '-'
%left '*' '/' '%'

%%

script:
  action
| script action
;

action:
  points predicate block	{ parser->action->body = $3; parser->action = NULL; }
;

points:
  POINT
| points ',' POINT
;

predicate:
  %empty
| '/' expression END_PREDICATE	{ parser->action->predicate = $2; }
;

block:
  '{' statements '}'		{ $$ = $2; }
| '{' statements simple '}'	{ CHECK($$ = ADOPT($2, $3)); }
;

statements:
  %empty			{ $$ = NODE(@$, BLOCK); }
| statements ';'
| statements simple ';'		{ CHECK($$ = ADOPT($1, $2)); }
| statements compound		{ CHECK($$ = ADOPT($1, $2)); }
;

simple:
  expression
| target '=' expression		{ CHECK($$ = PAIR(@1, ASSIGN, $1, $3)); }
| target UPDATE expression	{ CHECK($$ = script_parser_update(parser, @1, $2, $1, $3)); }
| BREAK				{ $$ = NODE(@1, BREAK); }
| CONTINUE			{ $$ = NODE(@1, CONTINUE); }
| RETURN			{ $$ = NODE(@1, RETURN); }
;

compound:
  if
| WHILE '(' expression ')' block	{ CHECK($$ = PAIR(@1, WHILE, $3, $5)); }
| UNROLL '(' expression ')' block	{ CHECK($$ = PAIR(@1, UNROLL, $3, $5)); }
;

if:
  IF '(' expression ')' block			{ CHECK($$ = PAIR(@1, IF, $3, $5)); }
| IF '(' expression ')' block ELSE block	{ CHECK($$ = ADOPT(PAIR(@1, IF, $3, $5), $7)); }
| IF '(' expression ')' block ELSE if		{ CHECK($$ = ADOPT(PAIR(@1, IF, $3, $5), $7)); }
;

expression:
  unary
| expression '?' expression ':' expression	{ CHECK($$ = ADOPT(PAIR(@2, CHOICE, $1, $3), $5)); }
| expression EITHER expression	{ CHECK($$ = PAIR(@2, EITHER, $1, $3)); }
| expression BOTH expression	{ CHECK($$ = PAIR(@2, BOTH, $1, $3)); }
| expression '|' expression	{ CHECK($$ = BINARY(@2, OPERATOR_OR, $1, $3)); }
| expression '^' expression	{ CHECK($$ = BINARY(@2, OPERATOR_XOR, $1, $3)); }
| expression '&' expression	{ CHECK($$ = BINARY(@2, OPERATOR_AND, $1, $3)); }
| expression EQUALITY expression { CHECK($$ = BINARY(@2, $2, $1, $3)); }
| expression ORDER expression	{ CHECK($$ = BINARY(@2, $2, $1, $3)); }
| expression SHIFT expression	{ CHECK($$ = BINARY(@2, $2, $1, $3)); }
| expression '+' expression	{ CHECK($$ = BINARY(@2, OPERATOR_ADD, $1, $3)); }
| expression '-' expression	{ CHECK($$ = BINARY(@2, OPERATOR_SUBTRACT, $1, $3)); }
| expression '*' expression	{ CHECK($$ = BINARY(@2, OPERATOR_MULTIPLY, $1, $3)); }
| expression '/' expression	{ CHECK($$ = BINARY(@2, OPERATOR_DIVIDE, $1, $3)); }
| expression '%' expression	{ CHECK($$ = BINARY(@2, OPERATOR_REMAINDER, $1, $3)); }
;

unary:
  primary
| '-' unary			{ CHECK($$ = BINARY(@1, OPERATOR_SUBTRACT, CONSTANT(@1, 0), $2)); }
| '~' unary			{ CHECK($$ = BINARY(@1, OPERATOR_XOR, $2, CONSTANT(@1, G_MAXUINT64))); }
| '!' unary			{ CHECK($$ = BINARY(@1, OPERATOR_EQUAL, $2, CONSTANT(@1, 0))); }
| '*' unary			{ CHECK($$ = ADOPT(NODE(@1, LOAD), $2)); }
| '(' TYPE ')' unary		{ CHECK($$ = ADOPT($2, $4)); }
| '(' TYPE '*' ')' unary	{ CHECK($$ = ADOPT(script_parser_pointer($2), $5)); }
| STEP target			{ CHECK($$ = script_parser_update(parser, @1, $1, $2, CONSTANT(@1, 1))); }
| target STEP			{ CHECK($$ = script_parser_update(parser, @1, $2, $1, CONSTANT(@1, 1))); $$->number = 1; }
;

primary:
  VALUE
| target
| '(' expression ')'		{ $$ = $2; }
| '(' expression ','		{ CHECK(script_parser_fail(parser, @1, "kstrobe has tuples only as the keys of maps")); $$ = $2; }
| BUILTIN			{ CHECK($$ = script_parser_end_call(parser, $1, FALSE)); }
| BUILTIN '(' ')'		{ CHECK($$ = script_parser_end_call(parser, $1, TRUE)); }
| arguments ')'			{ CHECK($$ = script_parser_end_call(parser, $1, TRUE)); }
| VALUE '[' expression ']'	{ CHECK($$ = ADOPT(NODE(@1, LOAD), BINARY(@2, OPERATOR_ADD, $1, $3))); }
| VARIABLE '[' expression ']'	{ CHECK($$ = ADOPT(NODE(@1, LOAD), BINARY(@2, OPERATOR_ADD, $1, $3))); }
| '(' expression ')' '[' expression ']' { CHECK($$ = ADOPT(NODE(@1, LOAD), BINARY(@4, OPERATOR_ADD, $2, $5))); }
;

target:
  VARIABLE
| MAP
| keys ']'
;

keys:
  MAP '[' expression		{ CHECK($$ = ADOPT($1, $3)); }
| keys ',' expression		{ CHECK($$ = ADOPT($1, $3)); }
;

arguments:
  BUILTIN '(' expression	{ CHECK($$ = ADOPT($1, $3)); }
| arguments ',' expression	{ CHECK($$ = ADOPT($1, $3)); }
;

%%

static const char *describe_expected(const gboolean *expects)
{
	if (expects[YYSYMBOL_POINT])
		return "a probe, such as BEGIN or kprobe:vfs_read";
	if (expects[YYSYMBOL_IF] && expects[YYSYMBOL_VALUE])
		return "a statement or }";
	if (expects[YYSYMBOL_VALUE])
		return "a value";
	if (expects[YYSYMBOL_MAP])
		return "a variable or a map";
	if (expects[YYSYMBOL_END_PREDICATE])
		return "an operator, or / and then {";
	if (expects[YYTRANSLATE(';')])
		return "an operator, ; or }";
	if (expects[YYTRANSLATE(')')])
		return ")";
	if (expects[YYTRANSLATE(']')])
		return "]";
	if (expects[YYTRANSLATE(':')])
		return ":";
	return expects[YYTRANSLATE('{')] ? "{" : "(";
}

static int yyreport_syntax_error(const yypcontext_t *context, void *scanner G_GNUC_UNUSED, struct script_parser *parser)
{
	yysymbol_kind_t tokens[YYNTOKENS];
	gboolean expects[YYNTOKENS] = { 0 };
	int count = yypcontext_expected_tokens(context, tokens, YYNTOKENS);

	for (int i = 0; i < count; i++)
		expects[tokens[i]] = TRUE;
	script_parser_fail(parser, *yypcontext_location(context), "%sexpected %s",
			   yypcontext_token(context) == YYSYMBOL_YYEOF ? "the script ends too soon; " : "",
			   describe_expected(expects));
	return 0;
}
