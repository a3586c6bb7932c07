/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the config's services, profiles and triggers. For config.c. */
#pragma once

#include "daemon/policy/config.h"
#include "daemon/policy/document.h"

/* In a node's mapping, if it is from the host's files. They then count above a handout, which is read later. */
#define HOSTS_OWN_MAPPING (1U << 30)

/* Sets the three arrays of @config, even if it fails. */
gboolean recipes_read(Config *config, const Node *top, GError **error);

/* Replaces all profiles with one that samples without a pause. */
void recipes_replace(Config *config, char *const *flags);
