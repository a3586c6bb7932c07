// SPDX-License-Identifier: GPL-2.0
#include "daemon/maps/vdso.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#define MAX_BYTES (256U << 10)

int vdso_open(const MappedFile *file, pid_t tid)
{
	gsize size = MIN(file->end - file->start, MAX_BYTES);
	g_autofree void *image = g_malloc(size);
	/* All 64-bit processes have the same one as we do, which serves for those that have ended too. */
	gboolean is_ours = file->start > G_MAXUINT32;
	struct iovec to = { image, size },
		     from = { GSIZE_TO_POINTER(is_ours ? getauxval(AT_SYSINFO_EHDR) : file->start), size };
	int fd;

	if (process_vm_readv(is_ours ? getpid() : tid, &to, 1, &from, 1, 0) != (ssize_t)size)
		return -1;
	fd = memfd_create("vdso", MFD_CLOEXEC);
	if (fd < 0 || write(fd, image, size) == (ssize_t)size)
		return fd;
	close(fd);
	return -1;
}

GBytes *vdso_read_x86_32(const MappedFile *file, int fd)
{
	g_autoptr(GMappedFile) image = file->start > G_MAXUINT32 ? NULL : g_mapped_file_new_from_fd(fd, FALSE, NULL);

	return image ? g_mapped_file_get_bytes(image) : NULL;
}
