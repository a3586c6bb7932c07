/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Source files by the paths in a profile. Whoever made the profile, or a program in it, chose those paths, so a file is
 * read only if it looks like source.
 *
 * A function that looks for a file returns TRUE and leaves its text NULL if there is none, so that the next place may
 * be tried. An error is a file that is refused, and its message a clause.
 */
#pragma once

#include <glib.h>

#define SOURCE_MAX_BYTES (32 << 20)

#define ORIGIN_FOLDER	  "folder"
#define ORIGIN_PATH	  "path"
#define ORIGIN_UPLOAD	  "upload"
#define ORIGIN_DEBUGINFOD "debuginfod"

/* It begins as zeros. */
typedef struct source_file {
	char *text;
	const char *origin;
	char *found_as;		 /* its path below a folder, or NULL */
	gint64 modified_unix_ns; /* 0 if the file belongs to the build */
} SourceFile;

void source_file_deinit(SourceFile *file);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SourceFile, source_file_deinit)

/* An error that names @what, unless each of @folders is one. The list may be NULL. */
gboolean source_file_check_folders(const char *what, char *const *folders, GError **error);

/* In the first of @folders that has some end of @path, by the longest. Neither ".." nor a link leads out of one. */
gboolean source_file_find(char *const *folders, const char *path, SourceFile *file, GError **error);

/* At @path itself, if everyone may read it. Not for servers. */
gboolean source_file_follow(const char *path, SourceFile *file, GError **error);

/* Sets the text from @fd, which it closes. @path is the name that it is judged by. */
gboolean source_file_read(int fd, const char *path, SourceFile *file, GError **error);
