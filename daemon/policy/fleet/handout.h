/* SPDX-License-Identifier: GPL-2.0 */
/* A config that a collector hands out, packed as a kstrobe.v1.Handout, and the bounds on all that a collector asks. */
#pragma once

#include "daemon/policy/document.h"

#define HANDOUT_MAX_BYTES   (4U << 20)
#define FLEET_MAX_RUN_HOSTS 1000
#define POLL_PATH	    "/v1/fleet/poll"
#define POLL_MAX_BYTES	    (256U << 10)
#define DEFAULT_POLL_NS	    (3 * NS_PER_SECOND)
#define MAX_POLL_NS	    (3600 * NS_PER_SECOND)

/* With the schemas and scripts that @text names, which count from @folder. If that is NULL, it can name none. */
GBytes *handout_pack(const char *name, const char *text, const char *folder, GError **error);

/* Its config, unless that has anything that is for the host alone to say. */
Node *handout_read(GBytes *handout, GError **error);

/* Adds its scripts to @scripts, but for those whose names are there. Without @takes_texts, only their names. */
gboolean handout_add_scripts(GBytes *handout, gboolean takes_texts, GPtrArray *scripts, GError **error);

/* Empty for NULL. */
char *handout_digest(GBytes *handout);

/* Whether a host would take such a run from a collector. */
gboolean handout_check_run(char *const *flags, const char *service, guint64 duration_ns, guint64 priority,
			   GError **error);
