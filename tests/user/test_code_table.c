// SPDX-License-Identifier: GPL-2.0
/* The history of compiled code, and the readers that fill it. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "daemon/symbolize/jit/jitdump.h"
#include "daemon/symbolize/jit/runtime.h"

#define CODES 1500

static void add(CodeTable *table, guint64 start, guint64 size, guint64 from_ns, guint64 until_ns, const char *name)
{
	assert_true(code_table_add(table, &(struct code_report){ start, size, { from_ns, until_ns }, name, NULL, 0 }));
}

/* Lasts until the next call. */
static const char *name_at(CodeTable *table, guint64 address, guint64 time_ns)
{
	static char text[64];
	g_auto(CodeName) name = {};
	enum code_finding finding = code_table_find(table, address, time_ns, &name, &(struct time_span){});

	g_strlcpy(text, name.name ?: finding == CODE_IN_DOUBT ? "in doubt" : "none", sizeof(text));
	return text;
}

/* Code N comes at time N + 1. Returns the number of the one in force, or -1. */
static int search_all(const struct code_report *codes, guint64 address, guint64 time_ns)
{
	int index = (int)MIN(time_ns, CODES) - 1;

	while (index >= 0 && address - codes[index].start >= codes[index].size)
		index--;
	return index;
}

static void table_agrees_with_a_plain_search(void **state G_GNUC_UNUSED)
{
	g_autofree struct code_report *codes = g_new0(struct code_report, CODES);
	g_autoptr(CodeTable) table = code_table_create();
	g_autoptr(GRand) dice = g_rand_new_with_seed(3);

	for (int i = 0; i < CODES; i++) {
		g_autofree char *name = g_strdup_printf("%d", i);

		codes[i].start = g_rand_int_range(dice, 0, 1 << 21);
		codes[i].size = g_rand_int_range(dice, 1, 2 << g_rand_int_range(dice, 0, 17));
		add(table, codes[i].start, codes[i].size, i + 1, i + 1, name);
	}

	for (int i = 0; i < 20000; i++) {
		const struct code_report *near = &codes[i % CODES];
		guint64 address = near->start + (i % 2 ? near->size : 0) + g_rand_int_range(dice, -1, 2);
		guint64 time_ns = g_rand_int_range(dice, 0, CODES + 2);
		struct time_span valid = { 0, CODES + 2 };
		int wanted = search_all(codes, address, time_ns);
		g_auto(CodeName) name = {};

		code_table_find(table, address, time_ns, &name, &valid);
		assert_int_equal(g_ascii_strtoll(name.name ?: "-1", NULL, 10), wanted);
		assert_int_equal(search_all(codes, address, valid.from_ns), wanted);
		assert_int_equal(search_all(codes, address, valid.until_ns - 1), wanted);
	}
}

static void code_of_uncertain_time_is_in_doubt_only_meanwhile(void **state G_GNUC_UNUSED)
{
	g_autoptr(CodeTable) table = code_table_create();

	add(table, 100, 10, 10, 20, "a");
	add(table, 100, 10, 30, 40, "b");
	add(table, 100, 10, 50, 60, "b");
	assert_string_equal(name_at(table, 100, 5), "a");
	assert_string_equal(name_at(table, 100, 29), "a");
	assert_string_equal(name_at(table, 100, 35), "in doubt");
	assert_string_equal(name_at(table, 100, 55), "b");
	assert_string_equal(name_at(table, 110, 55), "none");
}

static void snapshot_keeps_what_it_lists_again(void **state G_GNUC_UNUSED)
{
	g_autoptr(CodeTable) table = code_table_create();

	add(table, 100, 10, 0, 10, "kept");
	add(table, 200, 10, 0, 10, "freed");
	code_table_retire(table, 20);
	add(table, 100, 10, 10, 20, "kept");
	code_table_retire(table, 30);
	add(table, 100, 10, 20, 30, "kept");
	add(table, 200, 10, 20, 30, "new");

	assert_string_equal(name_at(table, 100, 99), "kept");
	assert_string_equal(name_at(table, 200, 15), "freed");
	assert_string_equal(name_at(table, 200, 25), "new");
}

static void snapshot_keeps_its_order_where_code_overlaps(void **state G_GNUC_UNUSED)
{
	g_autoptr(CodeTable) table = code_table_create();

	for (guint64 time_ns = 10; time_ns <= 30; time_ns += 10) {
		code_table_retire(table, time_ns);
		add(table, 150, 10, time_ns - 10, time_ns, "earlier");
		add(table, 100, 100, time_ns - 10, time_ns, "later");
		assert_string_equal(name_at(table, 150, 99), "later");
	}
}

static void old_history_is_dropped_before_any_live_code(void **state G_GNUC_UNUSED)
{
	g_autofree char *long_name = g_strnfill(4000, 'x');
	g_autoptr(CodeTable) table = code_table_create();

	add(table, 1 << 20, 16, 1, 1, "oldest");
	for (guint64 time_ns = 2; time_ns < 20000; time_ns++) {
		code_table_allow_forgetting(table, time_ns - 1);
		add(table, time_ns % 64 * 16, 16, time_ns, time_ns, long_name);
	}
	assert_false(code_table_has_overflowed(table));
	assert_string_equal(name_at(table, 1 << 20, 20000), "oldest");

	for (guint64 i = 0; i < CODE_MAX_TABLE_BYTES / 4000; i++)
		add(table, (2 << 20) + i * 16, 16, 20000, 20000, long_name);
	assert_true(code_table_has_overflowed(table));
	assert_string_equal(name_at(table, 1 << 20, 20000), "none");
}

/* Times of 5 ns. Lines for "f" at 0x1000, its load, and its move to 0x2000. */
static const guint32 dump_words[] = {
	0x4a695444, 1,	40, 0, 0,      0, 0,	  0, 0,	     0,

	2,	    52, 5,  0, 0x1000, 0, 1,	  0, 0x1004, 0, 9,	0, 's',

	0,	    60, 5,  0, 0,      0, 0x1000, 0, 0x1000, 0, 16,	0, 1,	0, 'f',

	1,	    64, 7,  0, 0,      0, 0x2000, 0, 0x1000, 0, 0x2000, 0, 16,	0, 1,	0,
};

static void jitdump_read_a_byte_at_a_time(void **state G_GNUC_UNUSED)
{
	g_autoptr(CodeTable) table = code_table_create();
	g_autoptr(Jitdump) dump = jitdump_create(table, 1);
	g_auto(CodeName) name = {};
	int fd = memfd_create("dump", 0);

	for (gsize i = 0; i < sizeof(dump_words); i++) {
		assert_int_equal(write(fd, (const char *)dump_words + i, 1), 1);
		jitdump_read(dump, fd);
	}
	assert_null(jitdump_problem(dump));
	assert_string_equal(name_at(table, 0x1000, 6), "f");
	assert_string_equal(name_at(table, 0x1000, 7), "none");
	assert_int_equal(code_table_find(table, 0x2004, 7, &name, &(struct time_span){}), CODE_NAMED);
	assert_string_equal(name.file, "s");
	assert_int_equal(name.line, 9);

	assert_false(ftruncate(fd, JITDUMP_MAX_UNREAD_BYTES + 4096));
	jitdump_read(dump, fd);
	assert_non_null(strstr(jitdump_problem(dump), "1 GiB"));
	assert_string_equal(name_at(table, 0x2000, G_MAXINT64), "none");
	close(fd);
}

/* The sanitizers watch the reads. */
static void damaged_jitdumps_are_read_or_refused(void **state G_GNUC_UNUSED)
{
	static const guint32 values[] = { 0, 1, 2, 15, 16, 17, 0x1000, G_MAXINT32, G_MAXUINT32 };
	g_autoptr(GRand) dice = g_rand_new_with_seed(4);
	int fd = memfd_create("dump", 0);
	guint refused = 0, named = 0;

	for (int round = 0; round < 3000; round++) {
		g_autofree guint32 *words = g_memdup2(dump_words, sizeof(dump_words));
		g_autoptr(CodeTable) table = code_table_create();
		g_autoptr(Jitdump) dump = jitdump_create(table, 1);

		for (int i = 0; i < 3; i++)
			words[g_rand_int_range(dice, 0, G_N_ELEMENTS(dump_words))] =
				values[g_rand_int_range(dice, 0, G_N_ELEMENTS(values))];
		assert_int_equal(pwrite(fd, words, sizeof(dump_words), 0), sizeof(dump_words));
		jitdump_read(dump, fd);
		refused += jitdump_problem(dump) != NULL;
		named += g_str_equal(name_at(table, 0x2004, 8), "f");
	}
	assert_true(refused > 100 && named > 100);
	close(fd);
}

static void names_as_runtimes_spell_them(void **state G_GNUC_UNUSED)
{
	static const char *const cases[][3] = {
		{ "/usr/bin/node", "JS:*hot /my app/a.js:12:3", "hot|/my app/a.js|12" },
		{ "/lib/libnode.so.108", "LazyCompile:~get size node:fs:5:1", "get size|node:fs|5" },
		{ "/usr/bin/node", "JS:^ file:///a.mjs:1:1", "(anonymous)|file:///a.mjs|1" },
		{ "/usr/bin/node", "LazyCompile:*hot /a.js:6", "hot|/a.js|6" },
		{ "/usr/bin/node", "Function:^f node:zlib:164", "f|node:zlib|164" },
		{ "/usr/bin/node", "JS:+f [eval]:1:9", "f|[eval]|1" },
		{ "/usr/bin/node", "RegExp:a b", "RegExp:a b||0" },
		{ "/jdk/libjvm.so", "long a.b.Work.hot(int, java.lang.String[])", "a.b.Work.hot||0" },
		{ "/jdk/libjvm.so", "StubRoutines (1)", "StubRoutines (1)||0" },
		{ "/erts/beam.smp", "$lists:sort/1", "lists:sort/1||0" },
		{ "/usr/bin/other", "$int a.b(c)", "$int a.b(c)||0" },
	};

	for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(AddressSpace) space = address_space_create();
		g_auto(CodeName) name = { .name = g_strdup(cases[i][1]) };
		g_autofree char *found = NULL;

		address_space_map(&space, &(struct mapping_report){ .end = 1, .inode = 1, .path = cases[i][0] });
		runtime_recognise(space)->tidy(&name);
		found = g_strdup_printf("%s|%s|%u", name.name, name.file ?: "", name.line);
		assert_string_equal(found, cases[i][2]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(table_agrees_with_a_plain_search),
		cmocka_unit_test(code_of_uncertain_time_is_in_doubt_only_meanwhile),
		cmocka_unit_test(snapshot_keeps_what_it_lists_again),
		cmocka_unit_test(snapshot_keeps_its_order_where_code_overlaps),
		cmocka_unit_test(old_history_is_dropped_before_any_live_code),
		cmocka_unit_test(jitdump_read_a_byte_at_a_time),
		cmocka_unit_test(damaged_jitdumps_are_read_or_refused),
		cmocka_unit_test(names_as_runtimes_spell_them),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
