/* SPDX-License-Identifier: GPL-2.0 */
/* The tokens of a query. Its text is valid UTF-8, and a word takes in every byte above ASCII. */
%option reentrant bison-bridge bison-locations prefix="query_yy" extra-type="struct parser *"
%option 8bit caseless never-interactive nodefault noinput nounput noyywrap warn

%{
#include "lib/query/grammar.h"

#define YYSTYPE QUERY_YYSTYPE
#define YYLTYPE QUERY_YYLTYPE

#define YY_USER_ACTION *yylloc = advance(yyextra, yyleng);

#define RETURN_WORD(token)	   return parser_word(yyextra, &yylval->word) ? (token) : TOKEN_QUERY_YYerror
#define RETURN_SIGN(test, negated) return yylval->sign = (struct parser_sign){ test, negated }, TOKEN_SIGN
#define RETURN_FAULT(message)	   return parser_fail(yyextra, *yylloc, message), TOKEN_QUERY_YYerror

static struct query_span advance(struct parser *parser, guint32 bytes)
{
	parser->span.first = parser->span.end;
	parser->span.end += bytes;
	return parser->span;
}
%}

%%

%{
	if (!yyextra->has_begun) {
		yyextra->has_begun = TRUE;
		*yylloc = advance(yyextra, 0);
		return yyextra->wants_keys ? TOKEN_BEGIN_KEYS : TOKEN_BEGIN_CONDITION;
	}
%}

[ \t\r\n]+			;

"and"|"&&"			return TOKEN_AND;
"or"|"||"			return TOKEN_OR;
"not"|"!"			return TOKEN_NOT;
"in"				RETURN_WORD(TOKEN_IN);
"calls"				RETURN_WORD(TOKEN_CALLS);
"reaches"			RETURN_WORD(TOKEN_REACHES);

"=="|"="			RETURN_SIGN(TEST_EQUAL, FALSE);
"!="|"<>"			RETURN_SIGN(TEST_EQUAL, TRUE);
"=~"|"~"			RETURN_SIGN(TEST_MATCH, FALSE);
"!~"				RETURN_SIGN(TEST_MATCH, TRUE);
"<"				RETURN_SIGN(TEST_LESS, FALSE);
"<="				RETURN_SIGN(TEST_LESS_OR_EQUAL, FALSE);
">"				RETURN_SIGN(TEST_GREATER, FALSE);
">="				RETURN_SIGN(TEST_GREATER_OR_EQUAL, FALSE);

","				return TOKEN_COMMA;
"("				{
					if (++yyextra->open_parentheses > QUERY_MAX_NESTING)
						RETURN_FAULT(PARSER_TOO_DEEP);
					return TOKEN_OPEN;
				}
")"				{
					if (!yyextra->open_parentheses--)
						RETURN_FAULT("this closes no '('; remove it");
					return TOKEN_CLOSE;
				}

\"([^"\\]|\\(.|\n))*\"		|
'([^'\\]|\\(.|\n))*'		RETURN_WORD(TOKEN_STRING);
[^ \t\r\n"'(),=!<>~&|]+		RETURN_WORD(TOKEN_WORD);

["']				RETURN_FAULT("this quote is never closed; add its partner");
[&|]				RETURN_FAULT("write 'and' or 'or'; a value with this sign in it needs quotes");
"->"				RETURN_FAULT("write 'calls' for a direct call, or 'reaches' for any");

<<EOF>>				*yylloc = advance(yyextra, 0); return TOKEN_END;

%%

void parser_run(struct parser *parser)
{
	yyscan_t scanner;

	if (yylex_init_extra(parser, &scanner))
		g_error("there is no memory for a query's scanner");
	yy_scan_string(parser->span.source->text + parser->span.end, scanner);
	query_yyparse(scanner, parser);
	yylex_destroy(scanner);
}
