/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "daemon/maps/mapped_file.h"

/* A file in memory that holds the vDSO which @tid had mapped, or -1. */
int vdso_open(const MappedFile *file, pid_t tid);

/* The image behind such a descriptor, if it is a 32-bit process's, and else NULL. */
GBytes *vdso_read_x86_32(const MappedFile *file, int fd);
