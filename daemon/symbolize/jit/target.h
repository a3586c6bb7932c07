/* SPDX-License-Identifier: GPL-2.0 */
/* A process as it sees itself: its own pid, user and /tmp. It may wait on any file system, so it is not for the drain.
 */
#pragma once

#include <sys/stat.h>

#include "daemon/maps/file_open.h"
#include "daemon/symbolize/jit/code_table.h"

/* What the drain knows of it. */
struct target_clues {
	struct file_witnesses witnesses;
	guint64 sampled_ns;	  /* it was alive then */
	guint64 image_started_ns; /* or 0 */
	gboolean follows_jit;	  /* before its exec, it also had compiled code */
};

typedef struct target {
	pid_t pid;
	pid_t inner_pid; /* in its own namespace; 0 if unknown */
	uid_t user;
	gid_t group;
	guint64 started_ns; /* files from before this are another process's */
	int pid_fd;	    /* -1 if it had already ended */
	int tmp_fd;	    /* -1 if unknown */
} Target;

/* For a process that has ended, an ancestor in our own pid namespace stands in. */
Target *target_open(const struct target_clues *clues);
void target_close(Target *target);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Target, target_close)

gboolean target_has_ended(const Target *target);

/*
 * An O_PATH descriptor of @name in its /tmp, if that is of @type, such as S_IFREG, and its own or root's. No link is
 * followed. Otherwise -1, with @error set unless there is no such file.
 */
int target_find(const Target *target, const char *name, mode_t type, struct stat *status, GError **error);

/* Opens for reading what target_find() gave, and closes that. */
int target_reopen(int handle);

/* When a file was last written, on the clock of samples: surely no sooner than the start, nor later than the end. */
struct time_span target_modified(const struct stat *status);
