/* SPDX-License-Identifier: GPL-2.0 */
/* Opens the very file that a process mapped, or none. It may wait on any file system, so it is not for the drain. */
#pragma once

#include <sys/stat.h>

#include "daemon/maps/processes.h"

struct file_witnesses {
	pid_t tasks[2 + PROCESS_ANCESTORS]; /* a thread that had the mapping, its process and its ancestors, or 0 */
	Programs *programs;		    /* may be NULL */
	guint32 program_id;
};

struct file_witnesses file_witnesses_of(const struct process *process, const struct kstrobe_sample *sample,
					Programs *programs);

/* The status of what is likely the file, for a third of the cost of opening it. file_memory_recall() can tell. */
gboolean file_glance(const MappedFile *file, const struct file_witnesses *witnesses, struct stat *status);

/* A descriptor for reading, or -1. */
int file_open(const MappedFile *file, const struct file_witnesses *witnesses);
