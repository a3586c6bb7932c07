/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "daemon/symbolize/indexer/site_list.h"

/* Adds the functions that match, each address once. A stripped file's debug file is asked for on @socket. */
void site_functions_list(GByteArray *list, Elf *elf, int socket, const struct job *job);
