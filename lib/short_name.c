// SPDX-License-Identifier: GPL-2.0
#include "lib/short_name.h"

#include <glib.h>
#include <string.h>

#define ANONYMOUS "(anonymous namespace)"
#define OPERATOR  "operator"
#define PLT	  "@plt"
/* Rust's older symbols are C++ ones that end in "17h", 16 digits and "E". */
#define RUST_HASH_DIGITS 16

/* Unlike "<module>" and "Class.<init>", and the prose of a JIT's names. */
static gboolean has_template_arguments(const char *name)
{
	const char *anonymous = strstr(name, ANONYMOUS), *angle = strchr(name, '<'), *space = strchr(name, ' ');

	if (anonymous && anonymous < angle)
		space = strchr(anonymous + strlen(ANONYMOUS), ' ');
	return angle && angle > name && (g_ascii_isalnum(angle[-1]) || strchr("_)", angle[-1])) &&
	       (!space || space > angle);
}

static gboolean is_cpp(const char *name, const char *linkage_name)
{
	const char *hash = g_strrstr(linkage_name, "17h");

	/* gcc gives no symbol to an inlined function that only its own file can call. */
	if (!*linkage_name)
		return g_str_has_suffix(name, PLT) || has_template_arguments(name);
	return g_str_has_prefix(linkage_name, "_Z") &&
	       !(hash && strspn(hash + 3, "0123456789abcdef") == RUST_HASH_DIGITS && hash[3 + RUST_HASH_DIGITS] == 'E');
}

/* The length of what begins at @at and stays whole, though it may hold brackets. */
static gsize word_length(const char *name, const char *at)
{
	const char *sign;

	if (g_str_has_prefix(at, ANONYMOUS))
		return strlen(ANONYMOUS);
	if (!g_str_has_prefix(at, OPERATOR) || (at > name && (g_ascii_isalnum(at[-1]) || at[-1] == '_')))
		return 0;

	sign = at + strlen(OPERATOR);
	if (g_str_has_prefix(sign, "()") || g_str_has_prefix(sign, "[]"))
		return sign + 2 - at;
	/* A demangler puts a space between "operator<" and its template arguments. */
	if (*sign == '<')
		return sign + strspn(sign, "<=>") - at;
	return sign + strspn(sign, "->=") - at;
}

/* What follows a list of parameters. */
static const char *skip_qualifiers(const char *at)
{
	static const char *const qualifiers[] = { " const", " volatile", " &&", " &" };

	for (gsize i = 0; i < G_N_ELEMENTS(qualifiers); i++)
		if (g_str_has_prefix(at, qualifiers[i]))
			at += strlen(qualifiers[i]);
	return at;
}

char *short_name(const char *name, const char *linkage_name)
{
	g_autoptr(GString) kept = g_string_new(NULL);
	guint parentheses = 0, angles = 0;

	if (!is_cpp(name, linkage_name))
		return g_strdup(name);

	for (const char *at = name; *at;) {
		gsize word = word_length(name, at);
		gboolean is_outside = !parentheses && !angles;
		char letter = *at;

		if (word) {
			g_string_append_len(kept, at, is_outside ? (gssize)word : 0);
			at += word + g_str_has_prefix(at + word, " <");
		} else if (is_outside && (g_str_has_prefix(at, "[abi:") || g_str_has_prefix(at, " [clone "))) {
			at += strcspn(at, "]");
			at += *at != '\0';
		} else if (letter == ')' && parentheses) {
			at = --parentheses ? at + 1 : skip_qualifiers(at + 1);
		} else {
			/* Within parentheses, an angle bracket may be a comparison. */
			parentheses += letter == '(';
			angles += letter == '<' && !parentheses;
			angles -= letter == '>' && !parentheses && angles;
			if (is_outside && letter != '(' && letter != '<')
				g_string_append_c(kept, letter);
			at++;
		}
	}
	return g_strdup(parentheses || angles || !kept->len ? name : kept->str);
}
