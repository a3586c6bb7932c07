/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the separate debug files of one binary, and refuses those of other builds. */
#pragma once

#include "daemon/symbolize/indexer/elf_file.h"
#include "daemon/symbolize/indexer/protocol.h"

/* What a binary says of its debug file, or that of its dwz file. The caller sets all that it knows. */
struct debug_link {
	const char *build_id;
	const char *name; /* a path, or relative to the folder */
	const char *folder;
	GElf_Word crc;	    /* counts where there is no build id */
	const GArray *code; /* elf_file_code() of the binary */
};

struct debug_file {
	Elf *elf; /* NULL if none was found */
	int fd;
	char *folder;
};

/* A file with DWARF if there is one, or else one with symbols. Without DWARF, it complains of what it refused. */
struct debug_file debug_search(int socket, const struct job *job, const struct debug_link *link, IndexWriter *writer);
