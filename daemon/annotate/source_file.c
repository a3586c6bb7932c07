// SPDX-License-Identifier: GPL-2.0
#include "daemon/annotate/source_file.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/symbolize/regular_file.h"
#include "lib/error.h"

#define MAX_BYTES	(32 << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define SOURCE_NAMES                                                                                                  \
	"\\.(c|cc|cpp|cxx|c\\+\\+|h|hh|hpp|hxx|inc|inl|ipp|tcc|def|s|asm|cu|m|mm|y|l|rs|go|zig|d|f|f90|ad[bs]|ml|hs|" \
	"swift|"                                                                                                      \
	"py|pyx|[cm]?js|ts|java|kt|scala|[eh]rl|exs?|rb|lua)$|/include/c\\+\\+/"

/* The path with no links in it, if that leads below @folder. */
static char *find_below(const char *folder, const char *path)
{
	g_autofree char *top = realpath(folder, NULL);
	g_autofree char *prefix = top ? g_build_filename(top, "/", NULL) : NULL;

	for (const char *end = path; prefix && end; end = strchr(end + 1, '/')) {
		g_autofree char *joined = g_build_filename(top, end, NULL);
		g_autofree char *real = realpath(joined, NULL);

		if (real && g_str_has_prefix(real, prefix))
			return g_steal_pointer(&real);
	}
	return NULL;
}

static gboolean read_text(const char *path, gboolean must_be_public, struct source_file *file, GError **error)
{
	g_autofree char *text = NULL;
	struct stat status;
	int fd = regular_file_open(path, &status);
	gboolean is_allowed = fd >= 0 && (!must_be_public || status.st_mode & S_IROTH);
	ssize_t size = -1;

	/* The kernel's own files have no size, and so are never read. */
	if (is_allowed && status.st_size && status.st_size <= MAX_BYTES) {
		text = g_malloc0(status.st_size + 1);
		size = read(fd, text, status.st_size);
	}
	if (fd < 0)
		return error_failed(error, "it is not a file that you can read");
	close(fd);

	if (!is_allowed)
		return error_failed(error, "it is private, and so read only from a --source-dir");
	if (size <= 0 || strlen(text) != (gsize)size)
		return error_failed(error, "it is empty, is not text, or has over %d MiB", MAX_BYTES >> 20);
	if (!g_regex_match_simple(SOURCE_NAMES, path, G_REGEX_CASELESS | G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0) &&
	    !g_str_has_prefix(text, "#!"))
		return error_failed(error, "its name is not that of a source file");

	file->lines = g_regex_split_simple("\r\n?|\n", text + (g_str_has_prefix(text, BYTE_ORDER_MARK) ? 3 : 0),
					   G_REGEX_RAW, 0);
	file->modified_unix_ns = status.st_mtim.tv_sec * G_GINT64_CONSTANT(1000000000);
	return TRUE;
}

gboolean source_file_read(const struct source_policy *policy, const char *path, struct source_file *file,
			  GError **error)
{
	g_autofree char *real = NULL;

	for (const char *const *folder = policy->folders; folder && *folder; folder++) {
		real = find_below(*folder, path);
		if (real)
			return read_text(real, FALSE, file, error);
	}

	real = policy->follows_paths ? realpath(path, NULL) : NULL;
	return real ? read_text(real, TRUE, file, error)
		    : error_failed(error, "it is not here; --source-dir names a folder that has it");
}
