// SPDX-License-Identifier: GPL-2.0
#include "daemon/folder_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "lib/error.h"

int folder_lock(const char *path, int mode, const char *flag, GError **error)
{
	g_autofree char *lock = g_build_filename(path, ".lock", NULL);
	int fd = g_mkdir_with_parents(path, mode) ? -1 : open(lock, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

	if (fd < 0) {
		error_failed(error, "cannot write in %s: %s; run as root, or name another folder with %s", path,
			     g_strerror(errno), flag);
		return -1;
	}
	if (!flock(fd, LOCK_EX | LOCK_NB) || errno != EWOULDBLOCK)
		return fd;

	error_failed(error, "another %s uses %s; stop it, or name another folder with %s", g_get_prgname(), path, flag);
	close(fd);
	return -1;
}
