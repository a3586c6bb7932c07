// SPDX-License-Identifier: GPL-2.0
#include "tools/server/request.h"

#include <unistd.h>

#include "lib/error.h"

void request_init(Request *request)
{
	*request = (Request){
		.parameters = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref),
		.body = g_byte_array_new(),
		.body_fd = -1,
		.notices = g_ptr_array_new_with_free_func(g_free),
	};
}

void request_deinit(Request *request)
{
	g_free(request->rest);
	g_hash_table_unref(request->parameters);
	g_byte_array_unref(request->body);
	if (request->body_fd >= 0)
		close(request->body_fd);
	g_bytes_unref(request->reply);
	g_ptr_array_unref(request->notices);
}

void request_add_parameter(Request *request, const char *name, const char *value)
{
	GPtrArray *values = g_hash_table_lookup(request->parameters, name);

	if (!values) {
		values = g_ptr_array_new_null_terminated(1, g_free, TRUE);
		g_hash_table_insert(request->parameters, g_strdup(name), values);
	}
	g_ptr_array_add(values, g_strdup(value));
}

char **request_parameters(const Request *request, const char *name)
{
	const GPtrArray *values = g_hash_table_lookup(request->parameters, name);

	return values ? (char **)values->pdata : NULL;
}

const char *request_parameter(const Request *request, const char *name)
{
	char **values = request_parameters(request, name);

	return values ? values[g_strv_length(values) - 1] : NULL;
}

gboolean request_switch(const Request *request, const char *name, gboolean *value, GError **error)
{
	const char *text = request_parameter(request, name);

	*value = text && g_strv_contains((const char *const[]){ "", "1", "true", NULL }, text);
	return *value || !text || g_strv_contains((const char *const[]){ "0", "false", NULL }, text) ||
	       error_usage(error, "%s takes true or false, not '%s'", name, text);
}

gboolean request_reply(Request *request, const char *type, GBytes *reply)
{
	request->reply_type = type;
	request->reply = reply;
	return TRUE;
}

gboolean request_reply_json(Request *request, json_t *reply)
{
	char *text = json_dumps(reply, JSON_COMPACT);

	json_decref(reply);
	return request_reply(request, TYPE_JSON, g_bytes_new_take(text, strlen(text)));
}
