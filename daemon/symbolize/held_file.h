/* SPDX-License-Identifier: GPL-2.0 */
/* A binary that waits to be indexed, held so that it outlasts its process and yet seldom keeps a file system busy. */
#pragma once

#include <sys/stat.h>

#include "daemon/symbolize/identity.h"

typedef struct held_file {
	struct identity identity;
	char *path; /* which may by now lead elsewhere, or be another mount namespace's */
	struct stat status;
	int fd; /* -1 if it is parked, or has been taken */
	gboolean is_copy;
} HeldFile;

/* Copies a small file, and else duplicates @fd. NULL if descriptors have run out. */
HeldFile *held_file_create(const struct identity *identity, int fd);
void held_file_destroy(HeldFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HeldFile, held_file_destroy)

/* For a long wait. The first closes the file, if its path leads to it. The second copies it, if there is room. */
gboolean held_file_park(HeldFile *file);
gboolean held_file_copy(HeldFile *file);

/* Both give a descriptor for the caller to close, or -1. The second leaves the file as if it were parked. */
int held_file_open(const HeldFile *file);
int held_file_take(HeldFile *file);

/* For paths that others choose: opens nothing but a regular file, and does not wait for a lease. Or gives -1. */
int regular_file_open(const char *path, struct stat *status);
