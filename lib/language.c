// SPDX-License-Identifier: GPL-2.0
#include "lib/language.h"

#include <string.h>

/* Rust's older names are mangled as those of C++ are, and end in a hash. */
#define RUST_HASH_LENGTH (sizeof("17h0123456789abcdefE") - 1)

struct sign {
	const char *text, *language;
};

static const struct sign runtimes[] = {
	{ "[python]", "python" }, { "[node]", "javascript" }, { "[java]", "java" },
	{ "[erlang]", "erlang" }, { "[jit]", "jit" },	      {},
};

static const struct sign extensions[] = {
	{ ".rs", "rust" },	 { ".go", "go" },     { ".cc", "c++" },	    { ".cpp", "c++" },
	{ ".cxx", "c++" },	 { ".hpp", "c++" },   { ".py", "python" },  { ".js", "javascript" },
	{ ".ts", "javascript" }, { ".java", "java" }, { ".erl", "erlang" }, {},
};

static const char *look_up(const struct sign *signs, const char *text)
{
	while (signs->text && g_strcmp0(signs->text, text))
		signs++;
	return signs->language;
}

static const char *language_of_symbol(const char *symbol)
{
	gsize length = strlen(symbol);

	if (g_str_has_prefix(symbol, "_RN") || g_str_has_prefix(symbol, "_RI"))
		return "rust";
	if (!g_str_has_prefix(symbol, "_Z"))
		return "native";
	return length > RUST_HASH_LENGTH && g_str_has_prefix(symbol + length - RUST_HASH_LENGTH, "17h") ? "rust"
													: "c++";
}

const char *language_of(const Profile *profile, const struct location *location, guint32 line)
{
	const struct function *function = profile_function(profile, profile_line(profile, line)->function);

	if (location->kind != FRAME_NATIVE)
		return "";
	return look_up(runtimes, profile_string(profile, profile_binary(profile, location->binary)->path))
		       ?: look_up(extensions, strrchr(profile_string(profile, function->file), '.'))
				  ?: language_of_symbol(profile_string(profile, function->linkage_name));
}
