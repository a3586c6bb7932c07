// SPDX-License-Identifier: GPL-2.0
/* A pprof message, without its gzip wrapping. */
#include "lib/read/pprof.h"
#include "tests/fuzz/shared/harness.h"
#include "tests/fuzz/shared/messages.h"
#include "tests/fuzz/shared/profiles.h"
#include "lib/pprof.h"

size_t LLVMFuzzerCustomMutator(guint8 *bytes, size_t size, size_t room, guint seed)
{
	return fuzz_mutate_message(&pprof__profile__descriptor, bytes, size, room, seed);
}

void fuzz_one(const guint8 *bytes, gsize size)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Profile) profile = pprof_decode(bytes, size, &error);

	if (fuzz_outcome(profile != NULL, error))
		fuzz_check_profile(profile, size);
}
