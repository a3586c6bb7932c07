/* SPDX-License-Identifier: GPL-2.0 */
/* Made-up profiles, and a slow, plain account of a profile to compare them by. Each test program is one file. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "lib/profile.h"

#define SEEDS 100

static inline guint32 pick(GRand *random, guint32 count)
{
	return g_rand_int_range(random, 0, (gint32)count);
}

static inline guint32 random_string(Profile *profile, GRand *random, const char *prefix, guint32 choices)
{
	g_autofree char *text = g_strdup_printf("%s%u", prefix, pick(random, choices));

	return profile_add_string(profile, text);
}

static inline guint32 random_location(Profile *profile, GRand *random)
{
	struct binary binary = { .path = random_string(profile, random, "/bin/b", 3) };
	struct location location = { .offset = pick(random, 3), .kind = pick(random, 4) ? FRAME_NATIVE : FRAME_KERNEL };

	binary.build_id = random_string(profile, random, "ab", 2);
	location.binary = profile_add_binary(profile, binary);
	for (guint32 inlined = pick(random, 2) + 1; inlined; inlined--) {
		struct function function = { .name = random_string(profile, random, "f ", 5) };
		struct line line = { .number = pick(random, 2) + 1, .caller = location.line };

		function.file = random_string(profile, random, "file", 2);
		line.start_line = pick(random, 2);
		line.function = profile_add_function(profile, function);
		location.line = profile_add_line(profile, line);
	}
	return profile_add_location(profile, location);
}

static inline void add_random_entry(Profile *profile, struct series *series, GRand *random)
{
	struct label labels[] = { { .key = profile_add_string(profile, LABEL_THREAD) },
				  { .key = profile_add_string(profile, LABEL_PID), .text = LABEL_IS_NUMBER } };
	struct entry entry = { .weight = g_rand_int(random) + 1ULL };

	entry.samples = pick(random, 9) + 1;
	labels[0].text = random_string(profile, random, "t", 3);
	labels[1].number = (gint64)pick(random, 3) - 1;
	entry.label_set = profile_add_label_set(profile, labels, 1 + pick(random, 2));
	for (guint32 depth = pick(random, 6); depth; depth--)
		entry.stack = profile_add_stack(profile, entry.stack, random_location(profile, random));
	series_add_entry(series, entry);
}

/* Its choices are few, so that stacks recur and two profiles overlap. */
static inline Profile *random_profile(guint32 seed, guint32 max_entries)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	Profile *profile = profile_create();
	struct label host = { .key = profile_add_string(profile, "host") };

	for (gsize i = 0; i < sizeof(profile->id); i++)
		profile->id[i] = pick(random, 256);
	host.text = random_string(profile, random, "h", 2);
	profile->labels = profile_add_label_set(profile, &host, pick(random, 4) != 0);
	profile->duration_ns = g_rand_int(random);

	for (guint32 events = pick(random, 2) + 1; events; events--) {
		struct series *series = profile_add_series(profile, "cpu", pick(random, 2) ? "cycles" : "instructions",
							   "events", "module");

		for (guint32 entries = pick(random, max_entries) + 1; entries; entries--)
			add_random_entry(profile, series, random);
	}
	return profile;
}

/* Sums, by text that says all of an entry and holds no id. */
static inline GTree *account_create(void)
{
	return g_tree_new_full((GCompareDataFunc)(void (*)(void))strcmp, NULL, g_free, NULL);
}

static inline void account_add(GTree *account, const char *key, const char *field, guint64 amount)
{
	char *name = g_strconcat(key, " ", field, NULL);

	g_tree_replace(account, name, GSIZE_TO_POINTER(GPOINTER_TO_SIZE(g_tree_lookup(account, name)) + amount));
}

static inline char *describe_entry(const Profile *profile, const struct series *series, const struct entry *entry)
{
	static const char *const keys[] = { "host", LABEL_THREAD, LABEL_PID };
	GString *text = g_string_new(series->event);

	for (gsize i = 0; i < G_N_ELEMENTS(keys); i++) {
		const struct label *label =
			profile_find_label(profile, entry->label_set, profile_find_string(profile, keys[i]));

		if (label && label->text == LABEL_IS_NUMBER)
			g_string_append_printf(text, " %s=%" G_GINT64_FORMAT, keys[i], label->number);
		else if (label)
			g_string_append_printf(text, " %s='%s'", keys[i], profile_string(profile, label->text));
	}

	for (guint32 id = entry->stack; id; id = profile_stack(profile, id)->caller) {
		const struct location *location = profile_location(profile, profile_stack(profile, id)->location);
		const struct binary *binary = profile_binary(profile, location->binary);

		g_string_append_printf(text, " <%u %s %s %" G_GUINT64_FORMAT, location->kind,
				       profile_string(profile, binary->path), profile_string(profile, binary->build_id),
				       location->offset);
		for (guint32 at = location->line; at; at = profile_line(profile, at)->caller) {
			const struct function *function =
				profile_function(profile, profile_line(profile, at)->function);

			g_string_append_printf(text, " %s %s:%u", profile_string(profile, function->name),
					       profile_string(profile, function->file),
					       profile_line(profile, at)->number);
		}
	}
	return g_string_free(text, FALSE);
}

static inline void account_add_profile(GTree *account, const Profile *profile)
{
	account_add(account, "all", "duration", profile->duration_ns);
	for (guint i = 0; i < profile->series->len; i++) {
		const struct series *series = profile->series->pdata[i];

		for (guint j = 0; j < series->entries->len; j++) {
			const struct entry *entry = &g_array_index(series->entries, struct entry, j);
			g_autofree char *key = describe_entry(profile, series, entry);

			account_add(account, key, "weight", entry->weight);
			account_add(account, key, "samples", entry->samples);
		}
	}
}

static inline void assert_accounts_equal(GTree *actual, GTree *expected)
{
	assert_int_equal(g_tree_nnodes(actual), g_tree_nnodes(expected));
	for (GTreeNode *a = g_tree_node_first(actual), *b = g_tree_node_first(expected); a;
	     a = g_tree_node_next(a), b = g_tree_node_next(b)) {
		assert_string_equal(g_tree_node_key(a), g_tree_node_key(b));
		assert_ptr_equal(g_tree_node_value(a), g_tree_node_value(b));
	}
}

static inline void assert_is_sum(const Profile *sum, Profile *const *parts, gsize count)
{
	g_autoptr(GTree) actual = account_create();
	g_autoptr(GTree) expected = account_create();

	assert_non_null(sum);
	account_add_profile(actual, sum);
	for (gsize i = 0; i < count; i++)
		account_add_profile(expected, parts[i]);
	assert_accounts_equal(actual, expected);
}
