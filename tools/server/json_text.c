// SPDX-License-Identifier: GPL-2.0
#include "tools/server/json_text.h"

json_t *json_text(const char *any_bytes)
{
	g_autofree char *valid = g_utf8_make_valid(any_bytes, -1);

	return json_string(valid);
}

json_t *json_texts(char *const *texts, gsize count)
{
	json_t *array = json_array();

	for (gsize i = 0; i < count; i++)
		json_array_append_new(array, json_text(texts[i]));
	return array;
}
