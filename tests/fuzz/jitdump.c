// SPDX-License-Identifier: GPL-2.0
/* A jitdump. It must give the same names whether it is found whole, or read while it grows. */
#include "daemon/symbolize/jit/jitdump.h"
#include "tests/fuzz/shared/code_tables.h"
#include "tests/fuzz/shared/harness.h"

/* Returns whether it was given up. */
static gboolean read_in_parts(CodeTable *table, const guint8 *bytes, gsize size, gsize parts)
{
	g_autoptr(Jitdump) dump = jitdump_create(table, 1);
	int fd = fuzz_empty_file();

	for (gsize i = 0; i < parts; i++) {
		fuzz_append(fd, bytes + size * i / parts, size * (i + 1) / parts - size * i / parts);
		jitdump_read(dump, fd);
	}
	return jitdump_problem(dump) != NULL;
}

void fuzz_one(const guint8 *bytes, gsize size)
{
	g_autoptr(CodeTable) whole = code_table_create(), grown = code_table_create();
	guint64 address;

	g_assert_cmpint(read_in_parts(whole, bytes, size, 1), ==, read_in_parts(grown, bytes, size, 3));
	for (gsize at = 0; at + sizeof(address) <= size; at += sizeof(address) / 2) {
		memcpy(&address, bytes + at, sizeof(address));
		fuzz_compare_code(whole, grown, address);
	}
}
