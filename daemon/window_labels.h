/* SPDX-License-Identifier: GPL-2.0 */
/* The labels of a window's samples: who ran or waited, where, and for what. docs/labels.md lists them. */
#pragma once

#include "daemon/window_profile.h"

typedef struct labeller Labeller;

/* Gives @profile the labels of the host. */
Labeller *labeller_create(const Window *window, Profile *profile);
void labeller_destroy(Labeller *labeller);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Labeller, labeller_destroy)

/* The id of the label set of the entry with this index. */
guint32 labeller_label(Labeller *labeller, guint index);

/* Gives @profile the labels that every batch of this host has. */
void labeller_describe_host(Profile *profile);
