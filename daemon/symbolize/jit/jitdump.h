/* SPDX-License-Identifier: GPL-2.0 */
/* Follows a file in perf's jitdump format, version 1: loads, moves and lines of code, each with its time. */
#pragma once

#include "daemon/symbolize/jit/code_table.h"

/* A file with more than this unread is given up. */
#define JITDUMP_MAX_UNREAD_BYTES ((gint64)1 << 30)
/* A function with a longer record of lines has none. */
#define JITDUMP_MAX_LINES_BYTES (1 << 20)

typedef struct jitdump Jitdump;

/* @table must outlast it. Times before @started_ns are taken to be of another clock. */
Jitdump *jitdump_create(CodeTable *table, guint64 started_ns);
void jitdump_destroy(Jitdump *dump);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Jitdump, jitdump_destroy)

/* Reads the whole records that are new. @fd is always the same file. */
void jitdump_read(Jitdump *dump, int fd);

/* Why it was given up, as the rest of a sentence that begins with its name; or NULL. */
const char *jitdump_problem(const Jitdump *dump);
