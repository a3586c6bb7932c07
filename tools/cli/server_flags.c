// SPDX-License-Identifier: GPL-2.0
#include "tools/cli/server_flags.h"

#include "lib/error.h"

void server_flags_append_options(ServerFlags *flags, GArray *entries)
{
	const GOptionEntry options[] = {
		{ "server", 0, 0, G_OPTION_ARG_FILENAME, &flags->url, "A collector, such as http://127.0.0.1:7470",
		  "URL" },
		{ "token-file", 0, 0, G_OPTION_ARG_FILENAME, &flags->token_file, "Holds the collector's token",
		  "FILE" },
		{ "ca-file", 0, 0, G_OPTION_ARG_FILENAME, &flags->ca_file,
		  "The authority that signed the collector's certificate", "FILE" },
	};

	g_array_append_vals(entries, options, G_N_ELEMENTS(options));
}

void server_flags_add_options(ServerFlags *flags, GOptionContext *context)
{
	g_autoptr(GArray) entries = g_array_new(TRUE, FALSE, sizeof(GOptionEntry));

	server_flags_append_options(flags, entries);
	g_option_context_add_main_entries(context, (const GOptionEntry *)entries->data, NULL);
}

gboolean server_flags_prepare(ServerFlags *flags, GError **error)
{
	if (!flags->url)
		return (!flags->token_file && !flags->ca_file) ||
		       error_usage(error, "--token-file and --ca-file go with --server");
	if (!http_check_url("--server", flags->url, error))
		return FALSE;
	flags->token = flags->token_file ? http_read_token(flags->token_file, error) : NULL;
	flags->peer = (struct http_peer){ flags->url, flags->token, flags->ca_file };
	return flags->token || !flags->token_file;
}

void server_flags_deinit(ServerFlags *flags)
{
	g_free(flags->url);
	g_free(flags->token_file);
	g_free(flags->ca_file);
	g_free(flags->token);
}
