// SPDX-License-Identifier: GPL-2.0
/* The text of --where and, after a zero, that of --by. A condition and its negation must share out the samples. */
#include "lib/error.h"
#include "lib/query/selection.h"
#include "tests/fuzz/shared/harness.h"
#include "tests/fuzz/shared/profiles.h"

/* Each sample's weight is a bit. Returns FALSE if the query is refused. */
static gboolean select_samples(char *where, char *by, guint64 *kept)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Selection) selection = selection_create(*where ? (char *const[]){ where, NULL } : NULL,
							  by ? (char *const[]){ by, NULL } : NULL, FALSE, &error);
	g_autoptr(Profile) profile = NULL;
	guint64 all;

	if (!fuzz_outcome(selection != NULL, error)) {
		g_assert_true(error_is_usage(error) && g_utf8_validate(error->message, -1, NULL));
		return FALSE;
	}

	profile = fuzz_example_profile();
	all = fuzz_total(profile).weight;
	selection_mark(selection, profile);
	if (!selection_apply(selection, profile, &(struct view){}, &error))
		return fuzz_outcome(FALSE, error);

	*kept = fuzz_total(profile).weight;
	g_assert_cmpuint(*kept + ((const struct series *)profile->series->pdata[0])->left_out.weight, ==, all);
	return TRUE;
}

void fuzz_one(const guint8 *bytes, gsize size)
{
	g_autofree char *where = g_strndup((const char *)bytes, size);
	gsize length = strlen(where);
	g_autofree char *by = length < size ? g_strndup((const char *)bytes + length + 1, size - length - 1) : NULL;
	g_autofree char *negation = g_strdup_printf("not (%s)", where);
	guint64 kept, others, all;

	if (select_samples(where, by, &kept) && select_samples(negation, NULL, &others) &&
	    select_samples("", NULL, &all))
		g_assert_cmphex(kept ^ others, ==, all);
}
