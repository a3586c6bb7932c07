// SPDX-License-Identifier: GPL-2.0
#include "tests/fuzz/shared/harness.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/fuzz/shared/clock.h"

int LLVMFuzzerTestOneInput(const guint8 *bytes, size_t size);

static int file;
static char path[32];

static __attribute__((constructor)) void open_file(void)
{
	file = memfd_create("input", 0);
	g_assert_no_errno(fcntl(file, F_SETFL, O_APPEND));
	g_snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
}

int fuzz_empty_file(void)
{
	g_assert_no_errno(ftruncate(file, 0));
	return file;
}

const char *fuzz_file_path(void)
{
	return path;
}

void fuzz_append(int fd, const guint8 *bytes, gsize size)
{
	g_assert_cmpint(write(fd, bytes, size), ==, size);
}

int fuzz_file(const guint8 *bytes, gsize size)
{
	fuzz_append(fuzz_empty_file(), bytes, size);
	return file;
}

int LLVMFuzzerTestOneInput(const guint8 *bytes, size_t size)
{
	g_random_set_seed(1);
	fuzz_clock_reset();
	fuzz_one(bytes, size);
	return 0;
}
