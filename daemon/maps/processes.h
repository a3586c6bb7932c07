/* SPDX-License-Identifier: GPL-2.0 */
/* The address space of each process, as of the record that is being drained. For the drain thread alone. */
#pragma once

#include "daemon/maps/address_space.h"
#include "daemon/maps/image.h"
#include "uapi/kstrobe.h"

/* How many of a process's ancestors are remembered. One of them probably shares its root folder, and outlives it. */
#define PROCESS_ANCESTORS 3

struct process {
	AddressSpace *space;
	Image *image;
	pid_t pid;
	pid_t ancestors[PROCESS_ANCESTORS]; /* nearest first; 0 if unknown */
	guint32 image_id;		    /* of its samples; 0 before the first */
	guint32 trust;			    /* the table's, when the space was last known to be right */
	guint mapping_limit;		    /* more than this suggests that many have been unmapped */
	guint exit_number;		    /* 0 while it lives */
	guint64 read_ns;		    /* when /proc was last asked */
};

typedef struct processes Processes;

Processes *processes_create(void);
void processes_destroy(Processes *processes);

/* From /proc, for what came before the side band. */
void processes_load(Processes *processes, pid_t pid);
void processes_load_all(Processes *processes);

/* From the side band. */
void processes_fork(Processes *processes, pid_t parent, pid_t child, guint64 time_ns);
void processes_exec(Processes *processes, pid_t pid, guint64 time_ns);
void processes_exit(Processes *processes, pid_t pid);
void processes_map(Processes *processes, pid_t pid, const struct mapping_report *report);

/* Changes were missed: each process is read again when it is next sampled. */
void processes_doubt_all(Processes *processes);

/* Forgets those whose exit was missed. */
void processes_sweep(Processes *processes);

/* The process of a sample with user frames. Its space is empty if nothing can be learnt. */
struct process *processes_find(Processes *processes, const struct kstrobe_sample *sample);

/* For a sample with no user frames. NULL if the task has no pid. */
Image *processes_find_image(Processes *processes, const struct kstrobe_task *task);

gboolean processes_runs_image(const Processes *processes, pid_t pid, const Image *image);
