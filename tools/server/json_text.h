/* SPDX-License-Identifier: GPL-2.0 */
/* Untrusted names as JSON strings. What is not UTF-8 is replaced. */
#pragma once

#include <glib.h>
#include <jansson.h>

json_t *json_text(const char *any_bytes);
json_t *json_texts(char *const *texts, gsize count);
