/* SPDX-License-Identifier: GPL-2.0 */
/* Opens paths that others have chosen: never a device or a pipe, and without waiting for a lease. */
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

/* A descriptor for reading, or -1. */
int regular_file_open(const char *path, struct stat *status);

/* As a process sees @path whose root is the folder @root; no link leads out of it. AT_FDCWD is our own view. */
int regular_file_open_in(int root, const char *path, struct stat *status);

/* The same, but the descriptor is only a handle, and the file is not opened. */
int regular_file_find(int root, const char *path, struct stat *status);

/* Opens for reading what an O_PATH @handle stands for, which the caller knows to be a regular file. It stays open. */
int regular_file_reopen(int handle);

/* Where an open file is or was, perhaps in another mount namespace; "/" if that is unknown. */
char *regular_file_path(int fd);
