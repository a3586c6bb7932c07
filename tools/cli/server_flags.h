/* SPDX-License-Identifier: GPL-2.0 */
/* The options that name a collector. */
#pragma once

#include "lib/http.h"

typedef struct server_flags {
	char *url, *token_file, *ca_file;
	char *token;
	struct http_peer peer; /* once it is prepared */
} ServerFlags;

/* @flags begins as zeros. */
void server_flags_add_options(ServerFlags *flags, GOptionContext *context);

/* The same, for a caller that needs all its options in one array. */
void server_flags_append_options(ServerFlags *flags, GArray *entries);

/* Checks the options, and reads the token. Without --server, the others are an error, and the peer has no URL. */
gboolean server_flags_prepare(ServerFlags *flags, GError **error);

void server_flags_deinit(ServerFlags *flags);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ServerFlags, server_flags_deinit)
