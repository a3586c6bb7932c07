/* SPDX-License-Identifier: GPL-2.0 */
/* What DKMS has done with this version of kstrobe, read from its tree. */
#pragma once

#include <glib.h>

#define DKMS_SOURCE   "/usr/src/kstrobe-" KSTROBE_VERSION
#define DKMS_TREE     "/var/lib/dkms/kstrobe/" KSTROBE_VERSION
#define DKMS_MAKE_LOG DKMS_TREE "/build/make.log"
#define DKMS_INSTALL  "dkms install kstrobe/" KSTROBE_VERSION

struct dkms {
	gboolean built;	     /* for the running kernel */
	char *other_kernels; /* those that it is built for besides, as a list for people; or NULL */
	char *failure_log;   /* the text of make.log, if the last build failed and was for the running kernel */
};

struct dkms *dkms_read(const char *root, const char *release);
void dkms_destroy(struct dkms *dkms);
