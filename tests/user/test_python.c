// SPDX-License-Identifier: GPL-2.0
/* From the module's records of Python to one stack. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "daemon/capture/clock.h"
#include "daemon/python/interleave.h"
#include "daemon/python/layout.h"
#include "daemon/python/line_table.h"

#define LIMIT 8
#define FRAME(letter)                           \
	{                                       \
		letter, 0, KSTROBE_PYTHON_FRAME \
	}
/* Native frame N, whose address is N too, lies from 100 N up. */
#define ENTRY(native)                                        \
	{                                                    \
		(native) * 100 + 50, 0, KSTROBE_PYTHON_ENTRY \
	}

static void tell(PythonCodes *codes, guint64 id, const void *name, guint16 bytes, guint8 width, guint64 time_ns)
{
	struct {
		struct kstrobe_python_code code;
		char name[16];
	} told = { .code = { .record = { .size = sizeof(told), .time_ns = time_ns },
			     .code_id = id,
			     .name_bytes = bytes,
			     .name_width = width } };

	memcpy(told.name, name, MIN(bytes, sizeof(told.name)));
	python_codes_add(codes, &told.code.record);
}

/* The stack, innermost first, as digits and letters; and then ? if it is incomplete, or ! if it is truncated. */
static void check_mix(struct walk native, guint32 flags, const struct kstrobe_python_step *steps, gsize bytes,
		      const char *expected)
{
	guint64 addresses[] = { 0, 1, 2, 3, 4, 5 }, stack_pointers[] = { 0, 100, 200, 300, 400, 500 }, frames[LIMIT];
	g_autofree struct kstrobe_python_stack *python = g_malloc(sizeof(*python) + bytes);
	g_autoptr(PythonCodes) codes = python_codes_create();
	g_autoptr(GString) text = g_string_new(NULL);
	RuntimeFrame *named[LIMIT];
	struct mixed_stack mixed = { .frames = frames, .named = named, .limit = LIMIT };

	for (const char *letter = "abcde"; *letter; letter++)
		tell(codes, *letter, letter, 1, 1, 0);
	*python = (struct kstrobe_python_stack){ .section.size = sizeof(*python) + bytes, .flags = flags };
	memcpy(python + 1, steps, bytes);
	native.frames = addresses;
	native.stack_pointers = stack_pointers;

	python_interleave(codes, python, &native, &mixed);
	for (guint i = 0; i < mixed.count; i++)
		g_string_append_c(text, named[i] ? *named[i]->name : (char)('0' + frames[i]));
	g_string_append(text, mixed.flags == KSTROBE_SAMPLE_TRUNCATED ? "!" : mixed.flags ? "?" : "");
	assert_string_equal(text->str, expected);
}

#define CHECK_MIX(expected, native, flags, ...)                                 \
	check_mix(native, flags, (struct kstrobe_python_step[]){ __VA_ARGS__ }, \
		  sizeof((struct kstrobe_python_step[]){ __VA_ARGS__ }), expected)

static void python_frames_lie_inside_the_native_frame_that_runs_them(void **state G_GNUC_UNUSED)
{
	const struct walk whole = { .count = 5, .placed = 5 };
	const struct walk broken = { .count = 3, .placed = 3, .flags = KSTROBE_SAMPLE_INCOMPLETE };
	const struct walk chained = { .count = 6, .placed = 3 };

	CHECK_MIX("0ab12c34", whole, 0, FRAME('a'), FRAME('b'), ENTRY(1), FRAME('c'), ENTRY(3));
	CHECK_MIX("0[1234", whole, 0, FRAME('z'), ENTRY(1));
	/* The leaf is no longer first, so it is one past its instruction like the others. */
	CHECK_MIX("a11234", whole, 0, FRAME('a'), ENTRY(0));

	CHECK_MIX("0abcd123!", whole, 0, FRAME('a'), FRAME('b'), FRAME('c'), FRAME('d'), ENTRY(1));
	CHECK_MIX("01ab!", whole, KSTROBE_SAMPLE_TRUNCATED, FRAME('a'), FRAME('b'), ENTRY(2));
	CHECK_MIX("0a1b?", whole, KSTROBE_SAMPLE_INCOMPLETE, FRAME('a'), ENTRY(1), FRAME('b'));
	CHECK_MIX("0a12bc?", broken, 0, FRAME('a'), ENTRY(1), FRAME('b'), ENTRY(4), FRAME('c'), ENTRY(5));
	CHECK_MIX("012a?", chained, 0, FRAME('a'), ENTRY(4));
}

static void names_of_any_width_become_text_and_are_forgotten_in_time(void **state G_GNUC_UNUSED)
{
	g_autoptr(PythonCodes) codes = python_codes_create();

	tell(codes, 1, "\xe9", 1, 1, 0);
	tell(codes, 2, (guint16[]){ 0x3bb, 0xdc80, 0 }, 6, 2, 0);
	tell(codes, 3, (guint32[]){ 0x1f40d, 0x7fffffff }, 8, 4, 30 * NS_PER_SECOND);
	tell(codes, 4, "longer than its record", 17, 1, 0);
	tell(codes, 5, "width", 5, 200, 0);
	assert_string_equal(python_codes_find(codes, 1, 0)->name, "é");
	assert_string_equal(python_codes_find(codes, 2, 0)->name, "λ\ufffd\ufffd");
	assert_string_equal(python_codes_find(codes, 4, 0)->name, "");
	assert_string_equal(python_codes_find(codes, 5, 0)->name, "");

	python_codes_expire(codes, (30 + KSTROBE_PYTHON_CODE_SECONDS) * NS_PER_SECOND);
	assert_string_equal(python_codes_find(codes, 1, 0)->name, "[unknown]");
	assert_string_equal(python_codes_find(codes, 3, 0)->name, "🐍\ufffd");
}

static void flood_of_functions_is_unknown_until_it_has_expired(void **state G_GNUC_UNUSED)
{
	g_autoptr(PythonCodes) codes = python_codes_create();
	const guint64 later_ns = (KSTROBE_PYTHON_CODE_SECONDS + 1) * NS_PER_SECOND;
	guint32 offset = 0;

	tell(codes, 1, "f", 1, 1, 0);
	while (offset < 300000 && g_str_equal(python_codes_find(codes, 1, offset)->name, "f"))
		offset++;
	assert_in_range(offset, 250000, 270000);
	tell(codes, 2, "g", 1, 1, later_ns);
	assert_string_equal(python_codes_find(codes, 2, 0)->name, "[unknown]");

	python_codes_expire(codes, later_ns);
	tell(codes, 2, "g", 1, 1, later_ns);
	assert_string_equal(python_codes_find(codes, 2, 0)->name, "g");
}

/* For each function of a real module: its first line, its table, and the line of each instruction. */
static const char line_oracle[] =
	"import argparse\n"
	"def show(code):\n"
	"    lines = (place[0] or 0 for place in code.co_positions())\n"
	"    print(code.co_firstlineno, __import__('base64').b64encode(code.co_linetable).decode(), *lines)\n"
	"    for inner in code.co_consts:\n"
	"        if hasattr(inner, 'co_code'): show(inner)\n"
	"show(compile(open(argparse.__file__).read(), '', 'exec'))";

static void lines_agree_with_python_and_a_cut_table_gives_no_wrong_one(void **state G_GNUC_UNUSED)
{
	char *command[] = { "/usr/bin/python3", "-c", (char *)line_oracle, NULL };
	g_autofree char *output = NULL;
	g_auto(GStrv) functions = NULL;

	assert_true(g_spawn_sync(NULL, command, NULL, 0, NULL, NULL, &output, NULL, NULL, NULL));
	functions = g_strsplit(g_strchomp(output), "\n", -1);
	assert_true(g_strv_length(functions) > 100);

	for (char **function = functions; *function; function++) {
		g_auto(GStrv) fields = g_strsplit(*function, " ", -1);
		gint32 first_line = (gint32)g_ascii_strtoll(fields[0], NULL, 10);
		gsize size;
		const guint8 *table = g_base64_decode_inplace(fields[1], &size);

		for (guint32 i = 0; fields[i + 2]; i++) {
			guint32 line = g_ascii_strtoull(fields[i + 2], NULL, 10);
			guint32 from_half =
				python_line_find((struct cursor){ table, table + size / 2, FALSE }, first_line, 2 * i);

			assert_int_equal(
				python_line_find((struct cursor){ table, table + size, FALSE }, first_line, 2 * i),
				line);
			assert_true(!from_half || from_half == line);
		}
	}
}

static void only_settled_releases_that_we_know_have_a_layout(void **state G_GNUC_UNUSED)
{
	guint64 runtime[PYTHON_RUNTIME_BYTES / sizeof(guint64)] = {};
	struct kstrobe_python python;

	assert_true(python_layout_find(0x030b02f0, runtime, &python));
	assert_false(python_layout_find(0x030c00a3, runtime, &python));
	assert_false(python_layout_find(0x030d00f0, runtime, &python));
	memcpy(runtime, "xdebugpy", sizeof(*runtime));
	assert_true(python_layout_find(0x030d00f0, runtime, &python));
	assert_false(python_layout_find(0x030f00f0, runtime, &python));
}

int main(void)
{
	const struct CMUnitTest cases[] = {
		cmocka_unit_test(python_frames_lie_inside_the_native_frame_that_runs_them),
		cmocka_unit_test(names_of_any_width_become_text_and_are_forgotten_in_time),
		cmocka_unit_test(flood_of_functions_is_unknown_until_it_has_expired),
		cmocka_unit_test(lines_agree_with_python_and_a_cut_table_gives_no_wrong_one),
		cmocka_unit_test(only_settled_releases_that_we_know_have_a_layout),
	};

	return cmocka_run_group_tests(cases, NULL, NULL);
}
