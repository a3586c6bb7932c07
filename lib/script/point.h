/* SPDX-License-Identifier: GPL-2.0 */
/* The text that says where an action runs, such as kprobe:vfs_* or interval:s:1. */
#pragma once

#include "lib/script/script.h"

/* $1 and so on stand for @parameters, which may be NULL. */
gboolean script_point_parse(const char *text, const char *const *parameters, struct script_point *point,
			    GError **error);
void script_point_deinit(struct script_point *point);
