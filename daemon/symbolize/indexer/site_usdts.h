/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "daemon/symbolize/indexer/site_list.h"

/* Adds the notes of <sys/sdt.h> whose PROVIDER:NAME matches. */
void site_usdts_list(GByteArray *list, Elf *elf, const char *pattern);
