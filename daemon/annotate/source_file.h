/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Source files by the paths in a profile. Whoever made the profile, or a program in it, chose those paths, so a file is
 * read only if it looks like source, and is either in a folder that the user has named or readable by everyone.
 */
#pragma once

#include <glib.h>

struct source_policy {
	const char *const *folders; /* NULL-terminated, or NULL; searched first, by the longest end of the path */
	gboolean follows_paths;	    /* to public files anywhere */
};

struct source_file {
	GStrv lines; /* without their ends */
	gint64 modified_unix_ns;
};

/* The error's message is a clause, such as "it is not here". */
gboolean source_file_read(const struct source_policy *policy, const char *path, struct source_file *file,
			  GError **error);
