// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/regular_file.h"

#include <glib.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

int regular_file_find(int root, const char *path, struct stat *status)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	int handle = root == AT_FDCWD ? open(path, O_PATH | O_CLOEXEC)
				      : (int)syscall(SYS_openat2, root, path, &how, sizeof(how));

	if (handle < 0 || (!fstat(handle, status) && S_ISREG(status->st_mode)))
		return handle;
	close(handle);
	return -1;
}

int regular_file_reopen(int handle)
{
	g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", handle);

	return open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

char *regular_file_path(int fd)
{
	g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);

	return g_file_read_link(link, NULL) ?: g_strdup("/");
}

int regular_file_open_in(int root, const char *path, struct stat *status)
{
	int handle = regular_file_find(root, path, status), fd;

	if (handle < 0)
		return -1;
	fd = regular_file_reopen(handle);
	close(handle);
	return fd;
}

int regular_file_open(const char *path, struct stat *status)
{
	return regular_file_open_in(AT_FDCWD, path, status);
}
