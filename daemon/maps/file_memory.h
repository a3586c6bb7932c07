/* SPDX-License-Identifier: GPL-2.0 */
/* What has been read from files, so that each is read once, however many map it. It is bounded. For any thread. */
#pragma once

#include "daemon/symbolize/identity.h"
#include "daemon/unwind/eh_frame.h"

typedef struct file_memory FileMemory;

FileMemory *file_memory_create(void);
FileMemory *file_memory_ref(FileMemory *memory);
void file_memory_unref(FileMemory *memory);

/* FALSE if it cannot be read, or is being written. */
gboolean file_memory_identify(FileMemory *memory, int fd, struct identity *identity);

/* A reference to its unwind rules, or NULL. */
EhFrame *file_memory_rules(FileMemory *memory, const struct identity *identity, int fd);
