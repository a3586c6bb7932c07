// SPDX-License-Identifier: GPL-2.0
/* A schema's text. Whatever its rules do to stacks, no sample may come or go. */
#include "lib/schema/schema.h"
#include "tests/fuzz/shared/harness.h"
#include "tests/fuzz/shared/profiles.h"

void fuzz_one(const guint8 *bytes, gsize size)
{
	g_autofree char *text = g_strndup((const char *)bytes, size);
	g_autoptr(GError) error = NULL;
	g_autoptr(Schema) schema = schema_parse("fuzz", text, &error);
	g_autoptr(Profile) profile = NULL;
	gboolean is_applied;
	struct amount before;

	if (!fuzz_outcome(schema != NULL, error)) {
		g_assert_true(g_str_has_prefix(error->message, "fuzz"));
		return;
	}

	profile = fuzz_example_profile();
	before = fuzz_total(profile);
	schema_note_unknown_keys(schema, profile);
	is_applied = schema_apply(schema, profile, size % 2 ? "nginx" : NULL, &error);
	fuzz_outcome(is_applied, error);

	g_assert_cmpuint(fuzz_total(profile).weight, ==, before.weight);
	g_assert_cmpuint(fuzz_total(profile).samples, ==, before.samples);
	fuzz_check_profile(profile, size);
}
