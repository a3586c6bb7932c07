// SPDX-License-Identifier: GPL-2.0
#include "daemon/annotate/source_file.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/symbolize/regular_file.h"
#include "lib/error.h"

#define SOURCE_NAMES                                                                                                  \
	"\\.(c|cc|cpp|cxx|c\\+\\+|h|hh|hpp|hxx|inc|inl|ipp|tcc|def|s|asm|cu|m|mm|y|l|rs|go|zig|d|f|f90|ad[bs]|ml|hs|" \
	"swift|"                                                                                                      \
	"py|pyx|[cm]?js|ts|java|kt|scala|[eh]rl|exs?|rb|lua)$|/include/c\\+\\+/"

void source_file_deinit(SourceFile *file)
{
	g_free(file->text);
	g_free(file->found_as);
}

gboolean source_file_check_folders(const char *what, char *const *folders, GError **error)
{
	for (; folders && *folders; folders++)
		if (!g_file_test(*folders, G_FILE_TEST_IS_DIR))
			return error_failed(error, "%s takes a folder, and %s is none", what, *folders);
	return TRUE;
}

gboolean source_file_read(int fd, const char *path, SourceFile *file, GError **error)
{
	g_autofree char *text = NULL;
	struct stat status;
	ssize_t size = -1;

	if (fd < 0)
		return error_failed(error, "it is not a file that kstrobe can read");
	/* The kernel's own files have no size, and so are never read. */
	if (!fstat(fd, &status) && status.st_size && status.st_size <= SOURCE_MAX_BYTES) {
		text = g_malloc0(status.st_size + 1);
		size = pread(fd, text, status.st_size, 0);
	}
	close(fd);

	if (size <= 0 || strlen(text) != (gsize)size)
		return error_failed(error, "it is empty, is not text in UTF-8, or has over %d MiB",
				    SOURCE_MAX_BYTES >> 20);
	if (!g_regex_match_simple(SOURCE_NAMES, path, G_REGEX_CASELESS | G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0) &&
	    !g_str_has_prefix(text, "#!"))
		return error_failed(error, "its name is not that of a source file");
	file->text = g_steal_pointer(&text);
	return TRUE;
}

/* The path from @top, which has no links in it, of what the longest end of @path leads to, if that is below @top. */
static char *find_below(const char *top, const char *path)
{
	g_autofree char *prefix = g_build_filename(top, "/", NULL);

	for (const char *end = path; end; end = strchr(end + 1, '/')) {
		g_autofree char *joined = g_build_filename(top, end, NULL);
		g_autofree char *real = realpath(joined, NULL);

		if (real && g_str_has_prefix(real, prefix))
			return g_strdup(real + strlen(prefix));
	}
	return NULL;
}

/* The kernel keeps the path inside @top, should a link have been put in its way since it was found. */
static gboolean read_below(const char *top, SourceFile *file, GError **error)
{
	g_autofree char *whole = g_build_filename(top, file->found_as, NULL);
	struct stat status = {};
	int root = open(top, O_PATH | O_DIRECTORY | O_CLOEXEC);
	int fd = root < 0 ? -1 : regular_file_open_in(root, file->found_as, &status);

	if (root >= 0)
		close(root);
	file->origin = ORIGIN_FOLDER;
	file->modified_unix_ns = status.st_mtim.tv_sec * G_GINT64_CONSTANT(1000000000);
	return source_file_read(fd, whole, file, error);
}

gboolean source_file_find(char *const *folders, const char *path, SourceFile *file, GError **error)
{
	g_autofree char *plain = strlen(path) < PATH_MAX ? g_canonicalize_filename(path, "/") : NULL;

	for (; plain && folders && *folders; folders++) {
		g_autofree char *top = realpath(*folders, NULL);

		file->found_as = top ? find_below(top, plain) : NULL;
		if (file->found_as)
			return read_below(top, file, error);
	}
	return TRUE;
}

gboolean source_file_follow(const char *path, SourceFile *file, GError **error)
{
	g_autofree char *real = realpath(path, NULL);
	struct stat status = {};
	int fd = real ? regular_file_open(real, &status) : -1;

	if (!real)
		return TRUE;
	if (fd >= 0 && !(status.st_mode & S_IROTH)) {
		close(fd);
		return error_failed(error, "it is private, and so read only from a --source-dir");
	}
	file->origin = ORIGIN_PATH;
	file->modified_unix_ns = status.st_mtim.tv_sec * G_GINT64_CONSTANT(1000000000);
	return source_file_read(fd, real, file, error);
}
