/* SPDX-License-Identifier: GPL-2.0 */
/* What /proc says of processes. */
#pragma once

#include "daemon/maps/address_space.h"

/* FALSE where /proc belongs to another pid namespace than ours, and would speak of the wrong processes. */
gboolean procfs_is_ours(void);

/* The content of /proc/TID/NAME, with a zero after it, or NULL. @size may be NULL. */
char *procfs_read(pid_t tid, const char *name, gsize *size);

/* Both append to an array of pid_t. */
void procfs_list_processes(GArray *pids);
void procfs_list_threads(pid_t pid, GArray *tids);

/* They append the processes in @pids and all their descendants, each once, or else their threads. */
void procfs_list_family(const GArray *pids, GArray *family);
void procfs_list_family_threads(const GArray *pids, GArray *tids);

/* NULL if the thread has ended, or has no memory. */
AddressSpace *procfs_read_address_space(pid_t tid);

/* EXECUTABLE_KERNEL for a kernel thread. NULL if the thread has ended, or we may not know. */
char *procfs_executable(pid_t tid);

/* On the clock of samples, and never later than the truth. 0 if there is no such process. */
guint64 procfs_started_ns(pid_t pid);

/* Whether a mapping of @fd shows the same device and inode as @file, whatever stat() says. */
gboolean procfs_maps_alike(int fd, const MappedFile *file);

/* 0 if it is unknown. */
guint64 procfs_cgroup_id(pid_t pid);

/* Also if it only waits to be reaped. */
gboolean procfs_has_ended(pid_t pid);

/* Empty if the thread has ended. */
char *procfs_thread_name(pid_t tid);
