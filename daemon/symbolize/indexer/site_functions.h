/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "daemon/symbolize/indexer/site_list.h"

/*
 * Adds the functions that match, each address once. A stripped file's debug file is asked for on @socket. With the
 * file's @fd in place of -1, it lists their exits too.
 */
void site_functions_list(GByteArray *list, Elf *elf, int fd, int socket, const struct job *job);
