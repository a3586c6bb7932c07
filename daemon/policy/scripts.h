/* SPDX-License-Identifier: GPL-2.0 */
/* The scripts that a config has, by name. Whoever asks for a run can name one, and supplies no text. */
#pragma once

#include "daemon/script/job.h"

#define SCRIPT_SUFFIX ".bt"

/* An array of struct script_text. */
GPtrArray *scripts_create(void);

/* The name is that of @path's file, without the suffix. @text is checked, unless it is NULL. */
gboolean scripts_add(GPtrArray *scripts, const char *path, const char *text, GError **error);

/* In any letter case, with or without the suffix. NULL if there is none. */
const struct script_text *scripts_find(const GPtrArray *scripts, const char *name);

/* Prints what their batches will lack. */
void scripts_give_notices(const GPtrArray *scripts);

struct script_text *script_text_copy(const struct script_text *script);
void script_text_destroy(struct script_text *script);
