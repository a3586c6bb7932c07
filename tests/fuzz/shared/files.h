/* SPDX-License-Identifier: GPL-2.0 */
/*
 * It takes the place of the daemon's file finder, and has no threads. A search ends when it is awaited, or at
 * fuzz_files_end_searches(). One file is there to be found, with the unwind rules of a part of the target itself.
 */
#pragma once

#include "daemon/maps/file_finder.h"

#define FUZZ_FOUND_INODE 1

/* The place in that file where a function begins. */
guint64 fuzz_files_code_offset(void);

void fuzz_files_end_searches(void);
