/* SPDX-License-Identifier: GPL-2.0 */
/* Where the machine code and the sources of sampled binaries come from. For one thread and one profile. */
#pragma once

#include "daemon/annotate/source_file.h"
#include "daemon/symbolize/index.h"
#include "lib/profile.h"

typedef struct materials Materials;

struct code_indexes {
	const SymbolIndex *best;
	const SymbolIndex *other; /* may have names that it lacks, such as those of the PLT; or NULL */
};

/* Each kind begins with these. An error's message is a clause, such as "it is not here". */
struct materials {
	void (*destroy)(Materials *materials);

	/* Adds names and lines to the frames of the binaries that @wanted marks, by id. It may be NULL. */
	void (*name)(Materials *materials, Profile *profile, const gboolean *wanted);

	/* A descriptor of an ELF file with the binary's code, or -1. Its @indexes last until the next call. */
	int (*open_code)(Materials *materials, Profile *profile, guint32 binary, struct code_indexes *indexes,
			 GError **error);

	gboolean (*read_source)(Materials *materials, const Profile *profile, guint32 binary, const char *path,
				SourceFile *file, GError **error);
};

static inline void materials_destroy(Materials *materials)
{
	materials->destroy(materials);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Materials, materials_destroy)
