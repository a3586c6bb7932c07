/* SPDX-License-Identifier: GPL-2.0 */
/* One look at the folders of jemalloc's dumps. Each is listed once, since many processes fill one for days. */
#pragma once

#include <glib.h>

typedef struct jemalloc_folders JemallocFolders;

JemallocFolders *jemalloc_folders_create(void);
void jemalloc_folders_destroy(JemallocFolders *folders);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JemallocFolders, jemalloc_folders_destroy)

/* The names in the folder @fd that are like STEM.*.*.heap, in no order, or NULL if there is none. */
const GPtrArray *jemalloc_folders_find(JemallocFolders *folders, int fd, const char *stem);
