/* SPDX-License-Identifier: GPL-2.0 */
/* What a file of a build is good for, by a few fixed fields, so it is fit for anyone's files. */
#pragma once

#include "daemon/symbolize/identity.h"

struct elf_purpose {
	gboolean is_linked; /* a program, a library or the kernel, or the debug file of one */
	gboolean has_code;
	guint64 extent; /* of its code in memory, as one number, which a debug file shares with its binary */
};

/* Sets @flaw to why it can name no sample, or to NULL. FALSE if it is not even an ELF file. */
gboolean elf_purpose_read(int fd, struct identity *identity, struct elf_purpose *purpose, const char **flaw);

/* Of its sections of code, which stripping does not change. 0 if it has none. */
guint64 elf_purpose_hash_code(int fd);
