// SPDX-License-Identifier: GPL-2.0
/* The daemon's reading of what a program says of its threads. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "daemon/labels/thread_labels.h"
#include "lib/query/match.h"
#include "lib/text.h"

static void put(GByteArray *bytes, guint8 type, const char *key, const void *value, gsize value_bytes)
{
	struct kstrobe_label header = { type, strlen(key), value_bytes };

	g_byte_array_append(bytes, (const guint8 *)&header, sizeof(header));
	g_byte_array_append(bytes, (const guint8 *)key, header.key_bytes);
	g_byte_array_append(bytes, value, value_bytes);
}

/* In a block of just its size, so that the sanitizer sees a read past the end. */
static guint32 decode(Profile *profile, const GByteArray *bytes)
{
	g_autofree struct kstrobe_section *section = g_malloc(sizeof(*section) + bytes->len);
	struct label labels[THREAD_LABELS_MAX];

	*section = (struct kstrobe_section){ sizeof(*section) + bytes->len, KSTROBE_SECTION_LABELS };
	memcpy(section + 1, bytes->data, bytes->len);
	return profile_add_label_set(profile, labels, thread_labels_decode(section, NULL, profile, labels));
}

static void program_cannot_forge_our_labels(void **state G_GNUC_UNUSED)
{
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	g_autoptr(Profile) profile = profile_create();
	guint32 set;
	gsize count;

	put(bytes, KSTROBE_LABEL_TEXT, "Service", "bank", 4);
	put(bytes, KSTROBE_LABEL_NUMBER, "request.latency", &(gint64){ 1 }, 8);
	put(bytes, KSTROBE_LABEL_NUMBER, LABEL_SNAPSHOT, &(gint64){ 2 }, 8);
	put(bytes, KSTROBE_LABEL_NUMBER, LABEL_TIME, &(gint64){ 3 }, 8);
	put(bytes, KSTROBE_LABEL_TEXT, "route", "a\xff", 2);
	put(bytes, KSTROBE_LABEL_TEXT, "route", "later", 5);
	put(bytes, KSTROBE_LABEL_TEXT, "", "no key", 6);
	put(bytes, KSTROBE_LABEL_NUMBER, "short", "1234", 4);
	set = decode(profile, bytes);

	profile_label_set(profile, set, &count);
	assert_int_equal(count, 5);
	assert_string_equal(profile_label_text(profile, set, "app.Service"), "bank");
	assert_int_equal(profile_label_number(profile, set, "app.request.latency"), 1);
	assert_int_equal(profile_label_number(profile, set, "app." LABEL_SNAPSHOT), 2);
	assert_int_equal(profile_label_number(profile, set, "app." LABEL_TIME), 3);
	assert_string_equal(profile_label_text(profile, set, "route"), "a\uFFFD");
}

static void any_bytes_decode_to_valid_labels(void **state G_GNUC_UNUSED)
{
	g_autoptr(Profile) profile = profile_create();
	g_autoptr(GRand) dice = g_rand_new_with_seed(4);

	for (int round = 0; round < 2000; round++) {
		g_autoptr(GByteArray) bytes = g_byte_array_new();
		guint8 noise[200];

		for (int label = g_rand_int_range(dice, 1, 120); label > 0; label--) {
			for (gsize i = 0; i < sizeof(noise); i++)
				noise[i] = g_rand_int(dice) >> (round % 2 ? 24 : 29);
			noise[3] = 0;
			put(bytes, g_rand_int_range(dice, 1, 6), (char *)noise, noise + 4,
			    g_rand_int_range(dice, 0, 140));
		}
		g_byte_array_set_size(bytes, bytes->len - g_rand_int_range(dice, 0, 4));
		decode(profile, bytes);
	}

	assert_true(intern_count(profile->label_sets) > 1000);
	for (guint32 id = 1; id <= intern_count(profile->strings); id++)
		assert_true(g_utf8_validate(profile_string(profile, id), -1, NULL));
}

static void inner_span_fits_and_takes_its_requests_name(void **state G_GNUC_UNUSED)
{
	struct kstrobe_sdk_value longest = { .length = 255 }, request = { .bytes = "/a", .length = 2 };
	g_autofree struct span_labels *labels = g_new0(struct span_labels, 1);
	g_autoptr(Profile) profile = profile_create();
	struct label decoded[THREAD_LABELS_MAX];
	guint32 set;

	memset(longest.bytes, 'x', sizeof(longest.bytes));
	thread_labels_set_inner_span(labels, &longest, 5);
	assert_int_equal(thread_labels_decode(&labels->section, NULL, profile, decoded), 2);

	thread_labels_set_request(labels, &request, 6);
	set = profile_add_label_set(profile, decoded, thread_labels_decode(&labels->section, NULL, profile, decoded));
	assert_int_equal(strlen(profile_label_text(profile, set, LABEL_SPAN)), KSTROBE_SDK_TEXT_BYTES);
	assert_int_equal(profile_label_number(profile, set, "span.id"), 5);
	assert_string_equal(profile_label_text(profile, set, LABEL_ENDPOINT), "/a");
	assert_int_equal(profile_label_number(profile, set, "request.id"), 6);
}

static void names_are_no_formulas_in_csv(void **state G_GNUC_UNUSED)
{
	static const char *const cases[][2] = {
		{ "plain", "plain" },
		{ "", "" },
		{ "a,b", "\"a,b\"" },
		{ "a\"b", "\"a\"\"b\"" },
		{ "=1", "'=1" },
		{ " @x", "' @x" },
		{ "-bash", "'-bash" },
		{ "a;=1", "\"a;=1\"" },
		{ "\t=1\n", "\\x09=1\\x0a" },
	};

	for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *field = text_for_csv(cases[i][0]);

		assert_string_equal(field, cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest cases[] = {
		cmocka_unit_test(program_cannot_forge_our_labels),
		cmocka_unit_test(any_bytes_decode_to_valid_labels),
		cmocka_unit_test(inner_span_fits_and_takes_its_requests_name),
		cmocka_unit_test(names_are_no_formulas_in_csv),
	};

	return cmocka_run_group_tests(cases, NULL, NULL);
}
