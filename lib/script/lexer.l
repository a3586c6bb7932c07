/* SPDX-License-Identifier: GPL-2.0 */
/* The tokens of a script, which is valid UTF-8. Between actions, words are probes; from a / or a { on, they are code. */
%option reentrant bison-bridge bison-locations prefix="script_yy" extra-type="struct script_parser *"
%option 8bit never-interactive nodefault noinput nounput noyywrap warn
%x CODE

%{
#include "lib/script/grammar.h"

#define YYSTYPE SCRIPT_YYSTYPE
#define YYLTYPE SCRIPT_YYLTYPE

#define YY_USER_ACTION *yylloc = advance(yyextra, yytext);

#define RETURN_FAULT(...) return script_parser_fail(yyextra, *yylloc, __VA_ARGS__), TOKEN_SCRIPT_YYerror
#define RETURN_NODE(token, make) \
	return (yylval->node = script_parser_##make(yyextra, *yylloc, yytext)) ? TOKEN_##token : TOKEN_SCRIPT_YYerror
#define RETURN_SIGN(token, which) return yylval->sign = OPERATOR_##which, TOKEN_##token

static struct script_place advance(struct script_parser *parser, const char *text)
{
	struct script_place start = parser->next;

	for (; *text; text = g_utf8_next_char(text)) {
		if (*text == '\n' || (*text == '\r' && text[1] != '\n'))
			parser->next = (struct script_place){ parser->next.line + 1, 1 };
		else
			parser->next.column++;
	}
	return start;
}
%}

space		[ \t\r\n\f]
line		"//"[^\r\n]*
block		"/*"([^*]|"*"+[^*/])*"*"+"/"
name		[A-Za-z_][A-Za-z0-9_]*

%%

<*>{space}+|{line}|{block}	;
<*>"/*"				RETURN_FAULT("this comment has no end");
<*>"struct"|"union"|"enum"	RETURN_FAULT(SCRIPT_NO_STRUCTS);

"#!"[^\r\n]*			;
"#"				RETURN_FAULT("there is no preprocessor, and " SCRIPT_NO_STRUCTS);
[A-Za-z*]([^ \t\r\n\f,{}"]|\"[^"\n]*\")* {
	return script_parser_add_point(yyextra, *yylloc, yytext) ? TOKEN_POINT : TOKEN_SCRIPT_YYerror;
}
","				return ',';
"/"				BEGIN(CODE); return '/';
<*>"{"				BEGIN(CODE); yyextra->braces++; return '{';

<CODE>{
"}" {
	if (yyextra->braces && !--yyextra->braces)
		BEGIN(INITIAL);
	return '}';
}
"/"/({space}|{line}[\r\n]|{block})*"{"	return TOKEN_END_PREDICATE;

"if"				return TOKEN_IF;
"else"				return TOKEN_ELSE;
"while"				return TOKEN_WHILE;
"unroll"			return TOKEN_UNROLL;
"break"				return TOKEN_BREAK;
"continue"			return TOKEN_CONTINUE;
"return"			return TOKEN_RETURN;
u?int(8|16|32|64)		RETURN_NODE(TYPE, cast);

"args"{space}*("->"|"."){space}*{name} {
	const char *field = yytext + yyleng;

	while (g_ascii_isalnum(field[-1]) || field[-1] == '_')
		field--;
	yylval->node = script_parser_node(yyextra, *yylloc, NODE_FIELD);
	yylval->node->text = g_string_chunk_insert(yyextra->script->strings, field);
	return TOKEN_VALUE;
}
"args"				RETURN_FAULT("this is written args->FIELD");
"->"|"."			RETURN_FAULT("only args has fields, since " SCRIPT_NO_STRUCTS);

{name}				RETURN_NODE(BUILTIN, builtin);
[0-9][0-9A-Za-z_.]*		RETURN_NODE(VALUE, number);
\"([^"\\\n]|\\[^\n])*\"		RETURN_NODE(VALUE, string);
\"				RETURN_FAULT("this string has no end on its line");
"$"([1-9][0-9]*|"#")		RETURN_NODE(VALUE, positional);
"$"{name}			RETURN_NODE(VARIABLE, variable);
"@"{name}?			RETURN_NODE(MAP, map);

"+="				RETURN_SIGN(UPDATE, ADD);
"-="				RETURN_SIGN(UPDATE, SUBTRACT);
"*="				RETURN_SIGN(UPDATE, MULTIPLY);
"/="				RETURN_SIGN(UPDATE, DIVIDE);
"%="				RETURN_SIGN(UPDATE, REMAINDER);
"&="				RETURN_SIGN(UPDATE, AND);
"|="				RETURN_SIGN(UPDATE, OR);
"^="				RETURN_SIGN(UPDATE, XOR);
"<<="				RETURN_SIGN(UPDATE, LEFT);
">>="				RETURN_SIGN(UPDATE, RIGHT);
"++"				RETURN_SIGN(STEP, ADD);
"--"				RETURN_SIGN(STEP, SUBTRACT);
"<<"				RETURN_SIGN(SHIFT, LEFT);
">>"				RETURN_SIGN(SHIFT, RIGHT);
"=="				RETURN_SIGN(EQUALITY, EQUAL);
"!="				RETURN_SIGN(EQUALITY, UNEQUAL);
"<"				RETURN_SIGN(ORDER, LESS);
"<="				RETURN_SIGN(ORDER, AT_MOST);
">"				RETURN_SIGN(ORDER, GREATER);
">="				RETURN_SIGN(ORDER, AT_LEAST);
"&&"				return TOKEN_BOTH;
"||"				return TOKEN_EITHER;
[-+*/%&|^~!?:;,=()\[\]]		return *yytext;
}

<*>[\xc0-\xff][\x80-\xbf]* {
	RETURN_FAULT("U+%04X belongs only in a string; type plain quotes and signs", g_utf8_get_char(yytext));
}
<*>.				RETURN_FAULT("'%s' cannot stand here", yytext);
<*><<EOF>>			*yylloc = yyextra->next; return TOKEN_END;

%%

void script_parser_run(struct script_parser *parser, const char *text)
{
	yyscan_t scanner;

	if (yylex_init_extra(parser, &scanner))
		g_error("there is no memory for a script's scanner");
	yy_scan_string(text, scanner);
	script_yyparse(scanner, parser);
	yylex_destroy(scanner);
}
