/* SPDX-License-Identifier: GPL-2.0 */
/* What every target is built on. An input takes the same course whenever it is run: time and chance are the harness's.
 */
#pragma once

#include <glib.h>

/* Each target defines it. A finding is a report of a sanitizer's, or an assertion that fails. */
void fuzz_one(const guint8 *bytes, gsize size);

/* An empty file that is in no folder. Each call empties the same one. */
int fuzz_empty_file(void);
const char *fuzz_file_path(void);
void fuzz_append(int fd, const guint8 *bytes, gsize size);

/* That file, with these bytes. */
int fuzz_file(const guint8 *bytes, gsize size);

/* Asserts that there is an error if and only if a call has failed, and returns @has_succeeded. */
static inline gboolean fuzz_outcome(gboolean has_succeeded, const GError *error)
{
	g_assert_true(has_succeeded ? !error : error && *error->message);
	return has_succeeded;
}
