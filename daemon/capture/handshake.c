// SPDX-License-Identifier: GPL-2.0
#include "daemon/capture/handshake.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

int handshake_open(const char *path, struct handshake *outcome)
{
	struct kstrobe_hello *hello = &outcome->hello;
	int fd;

	*outcome = (struct handshake){
		.hello = { .size = sizeof(*hello), .api_major = KSTROBE_API_MAJOR, .api_minor = KSTROBE_API_MINOR },
	};

	fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd < 0) {
		outcome->open_errno = errno;
		return -1;
	}

	if (!ioctl(fd, KSTROBE_IOC_HELLO, hello))
		outcome->agreed =
			hello->api_major == KSTROBE_API_MAJOR && hello->record_version == KSTROBE_RECORD_VERSION;
	else if (errno != EPROTO)
		outcome->hello_errno = errno;
	hello->version[sizeof(hello->version) - 1] = '\0';

	if (outcome->agreed)
		return fd;
	close(fd);
	return -1;
}
