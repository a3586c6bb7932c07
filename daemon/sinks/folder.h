/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Rotating batch files, named NUMBER-TIME.kstrobe. The number orders them, so a clock that is stepped overwrites
 * nothing. The oldest are deleted to keep within a size and an age, and to make room on a full disk. For one thread.
 */
#pragma once

#include "daemon/sinks/allowance.h"

struct folder_limits {
	guint64 max_bytes, max_age_ns;
	guint64 file_ns; /* a file is closed at this age, or at an eighth of max_bytes */
};

/* Where a batch has been stored. */
struct batch_place {
	const char *path;
	guint64 number; /* of that file */
	guint64 offset, bytes;
};

typedef struct batch_folder BatchFolder;

/* Makes the folder, and locks it against a second daemon. */
BatchFolder *batch_folder_create(const char *path, GError **error);
void batch_folder_destroy(BatchFolder *folder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BatchFolder, batch_folder_destroy)

/*
 * @frame is what batch_compress() made. A failure is counted, and is a notice when it is the first in a row. @place is
 * valid until the next call, which should be a trim.
 */
gboolean batch_folder_write(BatchFolder *folder, GBytes *frame, struct folder_limits limits, struct batch_place *place);
void batch_folder_trim(BatchFolder *folder, struct folder_limits limits);

struct sink_figures batch_folder_figures(const BatchFolder *folder);

/* The paths of the batch files in the folder @path, oldest first; and the number of one. For any thread. */
GPtrArray *batch_folder_list(const char *path, GError **error);
guint64 batch_folder_number_of(const char *file_path);
