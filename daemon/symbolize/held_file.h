/* SPDX-License-Identifier: GPL-2.0 */
/* A binary that waits to be indexed, held so that it outlasts its process and yet seldom keeps a file system busy. */
#pragma once

#include "daemon/symbolize/identity.h"
#include "daemon/symbolize/regular_file.h"

typedef struct held_file {
	struct identity identity;
	char *path; /* which may by now lead elsewhere, or be another mount namespace's */
	struct stat status;
	int fd; /* -1 if it is parked, or has been taken */
	gboolean is_copy;
	int root;	   /* of its process, if that is not ours; or -1 */
	gsize root_length; /* of the path's beginning that leads to that root */
} HeldFile;

/* Copies a small file, and else duplicates @fd. NULL if descriptors have run out. */
HeldFile *held_file_create(const struct identity *identity, int fd);
void held_file_destroy(HeldFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HeldFile, held_file_destroy)

/* Debug files are to be looked for in the root of @task too. FALSE if it has ended. */
gboolean held_file_add_root(HeldFile *file, pid_t task);

/* For a long wait. The first closes the file, if its path leads to it. The second copies it, if there is room. */
gboolean held_file_park(HeldFile *file);
gboolean held_file_copy(HeldFile *file);

/* Both give a descriptor for the caller to close, or -1. The second then parks any file but a copy. */
int held_file_open(const HeldFile *file);
int held_file_take(HeldFile *file);
