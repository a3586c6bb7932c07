// SPDX-License-Identifier: GPL-2.0
/* Wildcards, tracepoints' formats, arm64's arguments, and the values and readings of hits. */
#include <fnmatch.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "daemon/probes/arguments.h"
#include "daemon/probes/probe.h"
#include "daemon/probes/tracefs.h"
#include "daemon/probes/wildcard.h"
#include "daemon/window_reading.h"

static char *any_text(GRand *dice, const char *letters)
{
	char *text = g_malloc0(8);

	for (int i = g_rand_int_range(dice, 0, 8); i-- > 0;)
		text[i] = letters[g_rand_int_range(dice, 0, (int)strlen(letters))];
	return text;
}

static void wildcards_agree_with_the_c_library(void **state G_GNUC_UNUSED)
{
	g_autoptr(GRand) dice = g_rand_new_with_seed(8);

	for (int i = 0; i < 50000; i++) {
		g_autofree char *one = any_text(dice, "ab*?"), *other = any_text(dice, "ab*?");
		g_autofree char *text = any_text(dice, "ab"), *both = g_strconcat(one, "\n", other, NULL);

		assert_int_equal(wildcard_match(one, text), !fnmatch(one, text, 0));
		assert_int_equal(wildcard_match(both, text), !fnmatch(one, text, 0) || !fnmatch(other, text, 0));
	}
}

static struct kstrobe_fetch fetch_field(const TracepointFormat *format, const char *name, guint element)
{
	struct kstrobe_fetch fetch = {};

	tracepoint_field_fetch(tracepoint_format_find(format, name), element, &fetch, NULL);
	return fetch;
}

static void fields_become_fetches(void **state G_GNUC_UNUSED)
{
	g_autoptr(TracepointFormat) format =
		tracepoint_format_parse("name: made_up\nID: 321\nformat:\n"
					"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
					"\tfield:char comm[TASK_COMM_LEN];\toffset:8;\tsize:16;\tsigned:1;\n"
					"\tfield:__data_loc char[] path;\toffset:24;\tsize:4;\tsigned:1;\n"
					"\tfield:unsigned long args[6];\toffset:32;\tsize:48;\tsigned:0;\n"
					"\tfield:int dfd;\toffset:80;\tsize:8;\tsigned:0;\n"
					"\tfield:const char * filename;\toffset:88;\tsize:8;\tsigned:0;\n"
					"\tfield:__data_loc u8[] data;\toffset:96;\tsize:4;\tsigned:0;\n\n"
					"print fmt: \"field:%d\", REC->dfd\n");

	assert_int_equal(format->fields->len, 6);
	assert_int_equal(fetch_field(format, "comm", 0).type, KSTROBE_VALUE_STRING);
	assert_int_equal(fetch_field(format, "path", 0).base, KSTROBE_BASE_DYNAMIC);
	assert_int_equal(fetch_field(format, "args", 5).index, 72);
	assert_int_equal(fetch_field(format, "args", 6).bytes, 0);
	assert_int_equal(fetch_field(format, "dfd", 0).bytes, 4);
	assert_int_equal(fetch_field(format, "dfd", 0).flags, KSTROBE_FETCH_SIGNED);
	assert_string_equal(tracepoint_format_find(format, "filename")->type, "const char *");
	assert_int_equal(fetch_field(format, "filename", 0).type, KSTROBE_VALUE_NUMBER);
	assert_int_equal(fetch_field(format, "data", 0).bytes, 0);
}

static void arguments_of_arm64(void **state G_GNUC_UNUSED)
{
	ProbedFile file = { .machine = KSTROBE_MACHINE_ARM64 };
	const Site function = { .kind = SITE_USER, .file = &file };
	const Site usdt = { .kind = SITE_USDT,
			    .file = &file,
			    .group = "a",
			    .name = "b",
			    .arguments = "-4@x3 8@[sp, 16] 2@-7 8@[x0, x1]" };
	struct kstrobe_fetch fetch;

	assert_true(site_fetch_argument(&function, 7, &fetch, NULL) && fetch.index == 7 && !fetch.loads);
	assert_true(site_fetch_argument(&function, 9, &fetch, NULL) && fetch.index == 31 && fetch.offsets[0] == 8);
	assert_int_equal(site_count_arguments(&usdt), 4);
	assert_true(site_fetch_argument(&usdt, 0, &fetch, NULL) && fetch.index == 3 && fetch.bytes == 4);
	assert_true(site_fetch_argument(&usdt, 1, &fetch, NULL) && fetch.loads == 1 && fetch.offsets[0] == 16);
	assert_true(site_fetch_argument(&usdt, 2, &fetch, NULL) && !fetch.base && fetch.offsets[0] == -7);
	assert_false(site_fetch_argument(&usdt, 3, &fetch, NULL));
	assert_false(site_fetch_argument(&usdt, 4, &fetch, NULL));
}

static void values_are_read_whole_or_not_at_all(void **state G_GNUC_UNUSED)
{
	static const char bytes[] = "\x2a\0\0\0\0\0\0\0"
				    "8 bytes!\0\0\0\0\0\0\0\0"
				    "\2\0\0\0\0\0\0\0"
				    "ls\0\0\0\0\0\0"
				    "-l\0\0\0\0\0";
	struct probe_value values[KSTROBE_MAX_FETCHES];
	Probe probe = {};

	probe_add_fetch(&probe, (struct kstrobe_fetch){ .flags = KSTROBE_FETCH_UNRECORDED });
	for (guint type = KSTROBE_VALUE_NUMBER; type <= KSTROBE_VALUE_STRINGS; type++)
		probe_add_fetch(&probe, (struct kstrobe_fetch){ .type = type });

	for (gsize size = 0; size <= sizeof(bytes); size += 8) {
		struct kstrobe_probe_hit hit = { .section = { sizeof(hit) + size, KSTROBE_SECTION_PROBE } };
		g_autofree struct kstrobe_sample *sample = g_malloc0(sizeof(*sample) + hit.section.size);

		sample->record.size = sizeof(*sample) + hit.section.size;
		memcpy(mempcpy(sample + 1, &hit, sizeof(hit)), bytes, size);
		assert_int_equal(probe_read_values(&probe, sample, values), size == sizeof(bytes));
		assert_int_equal(values[1].number, size == sizeof(bytes) ? 42 : 0);
		assert_string_equal(values[2].text, size == sizeof(bytes) ? "8 bytes!" : "");
		if (values[3].number)
			assert_string_equal(probe_next_string(values[3].text), "-l");
	}
}

static void reading_survives_its_key(void **state G_GNUC_UNUSED)
{
	const struct reading given = { .leaf = "f", .labels = { { "empty", "", 0 }, { "n", NULL, -5 } } };
	g_autofree guint8 *section = g_malloc(window_reading_bytes(&given));
	struct reading taken;

	window_reading_write(&given, section);
	window_reading_read((const struct kstrobe_section *)section, &taken);
	assert_string_equal(taken.leaf, "f");
	assert_string_equal(taken.labels[0].text, "");
	assert_true(!taken.labels[1].text && taken.labels[1].number == -5 && !taken.labels[2].key);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(wildcards_agree_with_the_c_library),
		cmocka_unit_test(fields_become_fetches),
		cmocka_unit_test(arguments_of_arm64),
		cmocka_unit_test(values_are_read_whole_or_not_at_all),
		cmocka_unit_test(reading_survives_its_key),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
