// SPDX-License-Identifier: GPL-2.0
#include "tests/fuzz/shared/code_tables.h"

#include <string.h>

static enum code_finding find_at_last(CodeTable *table, guint64 address, CodeName *name)
{
	const guint64 time_ns = G_MAXINT64;
	struct time_span valid = { 0, G_MAXUINT64 };
	enum code_finding finding = code_table_find(table, address, time_ns, name, &valid);

	g_assert_true(valid.from_ns <= time_ns && time_ns < valid.until_ns);
	g_assert_true(finding != CODE_NAMED || (*name->name && strlen(name->name) <= CODE_MAX_NAME_BYTES));
	return finding;
}

void fuzz_compare_code(CodeTable *one, CodeTable *other, guint64 address)
{
	g_auto(CodeName) first = {}, second = {};

	g_assert_cmpint(find_at_last(one, address, &first), ==, find_at_last(other, address, &second));
	g_assert_cmpstr(first.name, ==, second.name);
	g_assert_cmpstr(first.file, ==, second.file);
	g_assert_cmpuint(first.line, ==, second.line);
}
