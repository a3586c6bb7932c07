/* SPDX-License-Identifier: GPL-2.0 */
/* What the checks know of a machine. Every path is read below a root, so that a test can lay a machine out. */
#pragma once

#include "daemon/capture/handshake.h"
#include "daemon/doctor/dkms.h"
#include "daemon/doctor/module_file.h"

typedef struct host {
	char *root;
	char *release; /* of the running kernel */
	struct handshake device;
	gboolean loaded;
	struct module_file *installed; /* what modprobe would load, or NULL */
	struct dkms *dkms;
} Host;

Host *host_create(const char *root, const struct handshake *device);
void host_destroy(Host *host);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Host, host_destroy)

/* Whether there is no device node, or no driver behind it. */
gboolean host_lacks_device(const Host *host);

/* Whether the kernel is locked down at @level, "integrity" or "confidentiality", and at no other. */
gboolean host_locked_down(const Host *host, const char *level);

/* Paths are formats, and absolute as the machine itself sees them. */
gboolean host_has(const Host *host, const char *path, ...) G_GNUC_PRINTF(2, 3);

/* A text file without the space around it, or NULL. */
char *host_read(const Host *host, const char *path, ...) G_GNUC_PRINTF(2, 3);

/* Whether a file holds just this text. */
gboolean host_says(const Host *host, const char *path, const char *text);

/* The first group of the first match in @text, which may be NULL; ^ and $ match at each line. NULL if none. */
char *host_match(const char *text, const char *pattern);
