/* SPDX-License-Identifier: GPL-2.0 */
/* A jemalloc heap profile as a snapshot, with no names. */
#pragma once

#include "lib/profile.h"
#include "lib/read/input.h"

#define SOURCE_JEMALLOC "jemalloc"

/* A dump identifies no binary. This file id says that the one at the binary's path is right, and has not been read. */
#define FILE_ID_AT_PATH "at-path"

Profile *read_jemalloc(Input *input, GError **error);
