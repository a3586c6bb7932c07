/* SPDX-License-Identifier: GPL-2.0 */
/* The kstrobe.ko that modprobe would load, as modinfo describes it. */
#pragma once

#include <glib.h>

/* A field that the file lacks is NULL. */
struct module_file {
	char *path; /* without the root */
	char *version;
	char *srcversion;
	char *release; /* of the kernel that it was built for */
	char *signer;  /* the common name in the signing certificate */
	char *serial;  /* that certificate's, as hexadecimal bytes between colons */
};

/* NULL if depmod's index for @release names no such module, or its file is gone. */
struct module_file *module_file_find(const char *root, const char *release);
void module_file_destroy(struct module_file *file);
