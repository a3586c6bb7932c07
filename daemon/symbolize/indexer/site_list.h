/* SPDX-License-Identifier: GPL-2.0 */
/* The result of JOB_FUNCTIONS and those after it: the places in a file that match the job's pattern, as rows. */
#pragma once

#include "daemon/symbolize/indexer/elf_file.h"
#include "daemon/symbolize/indexer/protocol.h"

GBytes *site_list_make(int socket, const struct job *job, Elf *elf, int fd);

/* Texts that are NULL become empty. */
void site_list_add(GByteArray *list, struct site_row row, const char *const texts[static SITE_TEXTS]);
