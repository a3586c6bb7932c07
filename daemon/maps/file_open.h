/* SPDX-License-Identifier: GPL-2.0 */
/* Opens the very file that a process mapped, or none. It may wait on any file system, so it is not for the drain. */
#pragma once

#include "daemon/maps/processes.h"

/* Where to look: a thread that had the mapping, its process, and that one's ancestors. Zeros are skipped. */
struct file_witnesses {
	pid_t tasks[2 + PROCESS_ANCESTORS];
};

/* A descriptor for reading, or -1. */
int file_open(const MappedFile *file, const struct file_witnesses *witnesses);
