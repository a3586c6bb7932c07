/* SPDX-License-Identifier: GPL-2.0 */
/* Profiles on disk, in any format that we read, told apart by content. */
#pragma once

#include "lib/merge.h"

#define BATCH_FILE_SUFFIX ".kstrobe"

/*
 * The sum of @paths, a NULL-terminated list. "-" is standard input, and a folder stands for the batch files in it.
 * Warnings, such as of damage, are among the result's notices.
 */
Profile *read_files(const char *const *paths, GError **error);

/* Whether @path is standard input or a pipe. */
gboolean file_can_be_read_once(const char *path);

struct file_reading {
	merger_hook hook; /* for each batch or file, or NULL */
	void *data;
	/*
	 * If it is set, all paths are a spool's folders. They may be empty or missing, a batch may be in two, and files
	 * last written before are not read.
	 */
	gint64 since_unix_ns;
	void (*begin)(const char *path, void *data); /* before each of the paths is read, or NULL */
};

Profile *read_files_with(const char *const *paths, struct file_reading reading, GError **error);
