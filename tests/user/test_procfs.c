// SPDX-License-Identifier: GPL-2.0
/* What /proc tells of this process. */
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#include "daemon/maps/procfs.h"

#define OWN_MAPPINGS 4096
#define PAGE_BYTES   4096

static guint64 bytes_read(void)
{
	g_autofree char *text = NULL;

	assert_true(g_file_get_contents("/proc/self/io", &text, NULL, NULL));
	return g_ascii_strtoull(text + strlen("rchar:"), NULL, 10);
}

/* The daemon has a mapping for each index, and on an overlay it compares each new binary. */
static void comparing_a_file_reads_few_of_our_own_mappings(void **state G_GNUC_UNUSED)
{
	int fd = memfd_create("index", MFD_CLOEXEC);
	g_autofree MappedFile *file = g_new0(MappedFile, 1);
	struct stat status;
	guint64 before;

	assert_int_equal(fstat(fd, &status), 0);
	file->device = status.st_dev;
	file->inode = status.st_ino;
	for (guint i = 0; i < OWN_MAPPINGS; i++)
		assert_ptr_not_equal(mmap(NULL, PAGE_BYTES, PROT_NONE, MAP_PRIVATE, fd, 0), MAP_FAILED);

	before = bytes_read();
	assert_true(procfs_maps_alike(fd, file));
	assert_in_range(bytes_read() - before, 1, 4 * PAGE_BYTES);

	file->inode++;
	assert_false(procfs_maps_alike(fd, file));
	close(fd);
}

int main(void)
{
	const struct CMUnitTest cases[] = {
		cmocka_unit_test(comparing_a_file_reads_few_of_our_own_mappings),
	};

	return cmocka_run_group_tests(cases, NULL, NULL);
}
