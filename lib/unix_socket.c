// SPDX-License-Identifier: GPL-2.0
#include "lib/unix_socket.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "lib/error.h"

static int open_socket(const char *path, int flags, struct sockaddr_un *address, GError **error)
{
	int fd;

	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	if (!*path || g_strlcpy(address->sun_path, path, sizeof(address->sun_path)) >= sizeof(address->sun_path)) {
		error_usage(error, "a socket's path has from 1 to %zu bytes", sizeof(address->sun_path) - 1);
		return -1;
	}

	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);
	if (fd < 0)
		error_errno(error, "cannot make a socket");
	return fd;
}

int unix_socket_connect(const char *path, GError **error)
{
	struct sockaddr_un address;
	int fd = open_socket(path, 0, &address, error);

	if (fd < 0 || !connect(fd, (struct sockaddr *)&address, sizeof(address)))
		return fd;

	if (errno == ENOENT || errno == ECONNREFUSED)
		g_set_error(error, KSTROBE_ERROR, KSTROBE_ERROR_NO_DAEMON,
			    "no daemon listens on %s; start kstrobed, or name its socket with --socket", path);
	else if (errno == EACCES)
		error_failed(error, "no permission to connect to %s; run as root, or as the user that kstrobed runs as",
			     path);
	else
		error_errno(error, "cannot connect to %s", path);
	close(fd);
	return -1;
}

int unix_socket_listen(const char *path, GError **error)
{
	struct sockaddr_un address;
	int fd = open_socket(path, SOCK_NONBLOCK, &address, error);
	struct stat status;

	if (fd < 0)
		return -1;
	if (!lstat(path, &status) && S_ISSOCK(status.st_mode))
		unlink(path);
	if (!bind(fd, (struct sockaddr *)&address, sizeof(address)) && !chmod(path, 0600) && !listen(fd, SOMAXCONN))
		return fd;

	error_errno(error, "cannot listen on %s", path);
	close(fd);
	return -1;
}
