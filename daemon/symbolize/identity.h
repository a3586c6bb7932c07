/* SPDX-License-Identifier: GPL-2.0 */
/* What tells one binary from another, on any machine. */
#pragma once

#include <glib.h>

#define FILE_ID_BYTES	   16
#define BUILD_ID_MAX_BYTES 32

/* Both in lower-case hex. A build id is not enough: it may be missing, and two builds can be given the same one. */
struct identity {
	char file_id[2 * FILE_ID_BYTES + 1];
	char build_id[2 * BUILD_ID_MAX_BYTES + 1];
};

/* The file id is XXH3-128 of the first and last 8 MiB (so of all of a smaller file), seeded with the file's size. */
gboolean identity_read(int fd, struct identity *identity);

/* From untrusted text. FALSE unless each is empty or well-formed, and one is not empty. */
gboolean identity_parse(const char *file_id, const char *build_id, struct identity *identity);

/* Sets the build id from ELF notes in this machine's byte order, if one of them has it. */
void identity_find_build_id(struct identity *identity, const guint8 *notes, gsize size);
