/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where a command's result goes. A regular file is replaced in one step when the result is whole, and is untouched
 * otherwise. Anything else, such as a pipe, a device or a symbolic link like /dev/stdout, is written through.
 */
#pragma once

#include <glib.h>
#include <stdio.h>

typedef struct output {
	FILE *file;
	char *path;
	char *temporary;
} Output;

/* NULL and "-" are standard output. */
Output *output_open(const char *path, GError **error);

/* Fails if any write did. */
gboolean output_finish(Output *output, GError **error);

void output_destroy(Output *output);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Output, output_destroy)
