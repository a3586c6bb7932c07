/* SPDX-License-Identifier: GPL-2.0 */
/* Gives a collector the sources of a file that it has indexed. */
#pragma once

#include "daemon/symbolize/identity.h"
#include "lib/http.h"

/*
 * The collector lists the paths that the file names, and gets those that are found in @folders, as in source_file.h.
 * Returns a clause that says how many those were, or "" for a file that names none.
 */
char *source_upload(const struct http_peer *peer, const struct identity *identity, char *const *folders,
		    GError **error);
