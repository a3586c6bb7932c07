// SPDX-License-Identifier: GPL-2.0
/* Folded stacks. What we write of them must be read again with the same sum. */
#include "lib/read/folded.h"
#include "lib/format/format.h"
#include "tests/fuzz/shared/harness.h"
#include "tests/fuzz/shared/profiles.h"

static Profile *read_bytes(const void *bytes, gsize size, GError **error)
{
	g_autoptr(Input) input = NULL;

	fuzz_file(bytes, size);
	input = input_open(fuzz_file_path(), error);
	return read_folded(input, error);
}

static void check_round_trip(const Profile *profile)
{
	const struct report report = { .profile = profile,
				       .series = profile->series,
				       .view.keys = (const char *const[]){ LABEL_THREAD, KEY_FUNCTION, NULL } };
	g_autoptr(GError) error = NULL;
	g_autoptr(Profile) copy = NULL;
	char *text;
	gsize size;
	FILE *out = open_memstream(&text, &size);

	format_folded(&report, out, &error);
	fclose(out);
	copy = size ? read_bytes(text, size, &error) : profile_create();
	free(text);

	g_assert_no_error(error);
	g_assert_cmpuint(fuzz_total(copy).weight, ==, fuzz_total(profile).weight);
}

void fuzz_one(const guint8 *bytes, gsize size)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Profile) profile = read_bytes(bytes, size, &error);

	if (!fuzz_outcome(profile != NULL, error))
		return;
	check_round_trip(profile);
	fuzz_check_profile(profile, size);
}
