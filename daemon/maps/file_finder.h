/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Opens and identifies sampled files on threads of its own, and shows each to the symbolizer. No file stays open, so
 * none keeps a file system mounted.
 */
#pragma once

#include "daemon/maps/file_memory.h"
#include "daemon/maps/file_open.h"
#include "daemon/symbolize/symbolizer.h"

#define FILE_FINDER_DEADLINE_S 20

typedef struct file_finder FileFinder;

/* Without a symbolizer, no names are learnt. @reads_rules gives each file its unwind rules and interpreter. */
FileFinder *file_finder_create(FileMemory *memory, Symbolizer *symbolizer, gboolean reads_rules);

/* Before the first request. @programs may be NULL. */
void file_finder_use_programs(FileFinder *finder, Programs *programs);
Programs *file_finder_programs(const FileFinder *finder);

/* Threads that a file system holds up are left behind, and clean up after themselves. */
void file_finder_destroy(FileFinder *finder);

/* A sample needs @file. Returns whether that began a search. Never waits. */
gboolean file_finder_request(FileFinder *finder, MappedFile *file, const struct process *process,
			     const struct kstrobe_sample *sample);

/* Waits for a request's result, but only until a deadline counted from the request. FALSE if it is unknown. */
gboolean file_finder_await(FileFinder *finder, MappedFile *file, struct identity *identity);
