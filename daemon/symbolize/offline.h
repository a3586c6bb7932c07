/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the binaries of finished profiles by their identities, and names frames from them. */
#pragma once

#include "daemon/symbolize/index.h"
#include "lib/profile.h"

typedef struct offline Offline;

/* It looks in @folders, which may be NULL, and with @tries_paths also where each binary was when it was sampled. */
Offline *offline_create(const char *const *folders, gboolean tries_paths, GError **error);
void offline_destroy(Offline *offline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Offline, offline_destroy)

/* The index of the binary with this id, or NULL. It is made once, and its problems become notices. */
const SymbolIndex *offline_index(Offline *offline, Profile *profile, guint32 binary);
void offline_index_all(Offline *offline, Profile *profile);

/* Names frames from the indexes that have been made, and from this machine's kernel if it is the same. */
void offline_name(Offline *offline, Profile *profile);

/* All of that, for the binaries of jemalloc's dumps, which are known by their paths alone. */
void offline_name_by_paths(Profile *profile);

/* Adds a notice of the binaries that have frames without names, and were looked for in vain. */
void offline_list_missing(const Offline *offline, Profile *profile);

/* A descriptor of the very file that was sampled, or -1. */
int offline_open(const Offline *offline, const Profile *profile, guint32 binary);
