// SPDX-License-Identifier: GPL-2.0
/* Any file that `kstrobe report` is given: telling formats apart, wrappings, damage, sums, and jemalloc's dumps. */
#include "lib/read/files.h"
#include "tests/fuzz/shared/harness.h"
#include "tests/fuzz/shared/profiles.h"

void fuzz_one(const guint8 *bytes, gsize size)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Profile) profile = NULL;

	fuzz_file(bytes, size);
	profile = read_files((const char *const[]){ fuzz_file_path(), NULL }, &error);
	if (fuzz_outcome(profile != NULL, error))
		fuzz_check_profile(profile, size);
}
