/* SPDX-License-Identifier: GPL-2.0 */
/* What has been read from files, so that each is read once, however many map it. It is bounded. For any thread. */
#pragma once

#include <sys/stat.h>

#include "daemon/maps/mapped_file.h"

typedef struct file_memory FileMemory;

FileMemory *file_memory_create(void);
FileMemory *file_memory_ref(FileMemory *memory);
void file_memory_unref(FileMemory *memory);

/* @fd is the very file that is mapped. FALSE if it cannot be read, or is being written. */
gboolean file_memory_identify(FileMemory *memory, const MappedFile *file, int fd, struct identity *identity);

/* Whether a file of @status has been identified as the one behind a mapping of the same device and inode. */
gboolean file_memory_recall(FileMemory *memory, const MappedFile *file, const struct stat *status,
			    struct identity *identity);

/* Both give a reference to its unwind rules, or NULL. Whether it is CPython is kept with them. */
EhFrame *file_memory_recall_rules(FileMemory *memory, const struct identity *identity, gboolean *is_python);
EhFrame *file_memory_read_rules(FileMemory *memory, const struct identity *identity, int fd, gboolean is_python);
