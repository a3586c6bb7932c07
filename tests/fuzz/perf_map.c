// SPDX-License-Identifier: GPL-2.0
/*
 * A perf map, in the working folder. It must give the same names whether it is found whole, read while it grows, or
 * read again from its start as a JVM's is.
 */
#include <fcntl.h>
#include <unistd.h>

#include "daemon/symbolize/jit/perf_map.h"
#include "tests/fuzz/shared/clock.h"
#include "tests/fuzz/shared/code_tables.h"
#include "tests/fuzz/shared/harness.h"

static void stamp(int fd)
{
	gint64 now_ns = clock_to_unix_ns(clock_now_ns());
	struct timespec now = { now_ns / (gint64)NS_PER_SECOND, now_ns % (gint64)NS_PER_SECOND };

	g_assert_no_errno(futimens(fd, (struct timespec[]){ now, now }));
}

static CodeTable *read_in_parts(const guint8 *bytes, gsize size, gsize parts, gboolean is_snapshot)
{
	Target target = { .inner_pid = getpid(), .user = geteuid(), .pid_fd = -1, .tmp_fd = open(".", O_PATH) };
	g_autofree char *name = perf_map_name(&target);
	int fd = open(name, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	CodeTable *table = code_table_create();
	g_autoptr(PerfMap) map = perf_map_create(table);

	for (gsize i = 0; i < parts; i++) {
		fuzz_append(fd, bytes + size * i / parts, size * (i + 1) / parts - size * i / parts);
		stamp(fd);
		perf_map_read(map, &target, is_snapshot);
	}
	g_assert_true(perf_map_exists(map));

	unlink(name);
	close(fd);
	close(target.tmp_fd);
	return table;
}

void fuzz_one(const guint8 *bytes, gsize size)
{
	g_autoptr(CodeTable) whole = read_in_parts(bytes, size, 1, FALSE);
	g_autoptr(CodeTable) grown = read_in_parts(bytes, size, 3, FALSE);
	g_autoptr(CodeTable) rewritten = read_in_parts(bytes, size, 2, TRUE);
	g_autofree char *text = g_strndup((const char *)bytes, size);

	for (char *rest = text, *line; (line = strsep(&rest, "\r\n"));) {
		guint64 address = g_ascii_strtoull(line, NULL, 16);

		fuzz_compare_code(whole, grown, address);
		fuzz_compare_code(whole, rewritten, address);
	}
}
