/* SPDX-License-Identifier: GPL-2.0 */
/* Turns a file into a stored index. The collector reads a few fixed fields of it, and the indexer all the rest. */
#pragma once

#include "tools/collector/symbols/service.h"

struct delivery {
	int fd;
	const char *name;
	enum file_source source;
	struct identity promised; /* those of its ids that are not empty must be the file's */
	gboolean is_forced;	  /* to be indexed again, whatever is stored */
};

/* Whether a file that is stored as @stored, which may be NULL, is to be indexed when it comes from @source. */
gboolean intake_takes(const struct stored_file *stored, enum file_source source);

/* Returns the file's record, in which "is_new" says whether it was indexed now. A refusal is an HTTP_ERROR. */
json_t *intake_index(Symbols *symbols, const struct delivery *delivery, GError **error);
