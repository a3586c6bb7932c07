/* SPDX-License-Identifier: GPL-2.0 */
/* Small files that people write. */
#pragma once

#include <glib.h>

#define TEXT_FILE_MAX_BYTES (1U << 20)
#define BYTE_ORDER_MARK	    "\xef\xbb\xbf"

/* Its text, which is UTF-8, without a byte-order mark, and with plain spaces for no-break ones. */
char *text_file_read(const char *path, GError **error);

/* The same for one that is in memory. Messages call it @path. */
char *text_file_decode(const char *path, const char *bytes, gsize size, GError **error);
