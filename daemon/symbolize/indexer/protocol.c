// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/indexer/protocol.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

union control {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

gboolean protocol_send(int socket, const void *message, gsize size, int fd)
{
	union control control = { .bytes = {} };
	struct iovec part = { (void *)message, size };
	struct msghdr header = { .msg_iov = &part, .msg_iovlen = 1 };

	if (fd >= 0) {
		control.header.cmsg_len = CMSG_LEN(sizeof(fd));
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
		header.msg_control = &control;
		header.msg_controllen = sizeof(control);
	}
	/* Each side waits for an answer before it says more, so only a peer that misbehaves has a full queue. */
	return sendmsg(socket, &header, MSG_NOSIGNAL | MSG_DONTWAIT) == (ssize_t)size;
}

gboolean protocol_receive(int socket, void *message, gsize size, int *fd)
{
	union control control = { .bytes = {} };
	struct iovec part = { message, size };
	/* Without the padding, which would have room for a second descriptor. */
	struct msghdr header = {
		.msg_iov = &part, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = CMSG_LEN(sizeof(*fd))
	};
	ssize_t got = TEMP_FAILURE_RETRY(recvmsg(socket, &header, MSG_CMSG_CLOEXEC | MSG_TRUNC));

	*fd = -1;
	if (got >= 0 && control.header.cmsg_len == CMSG_LEN(sizeof(*fd)) && control.header.cmsg_type == SCM_RIGHTS)
		memcpy(fd, CMSG_DATA(&control.header), sizeof(*fd));
	if (got == (ssize_t)size)
		return TRUE;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	return FALSE;
}

int protocol_ask(int socket, enum request_kind kind, guint32 nth, const char *text)
{
	struct request request = { .kind = kind, .nth = nth };
	char answer;
	int fd = -1;

	if (g_strlcpy(request.text, text, sizeof(request.text)) < sizeof(request.text) &&
	    protocol_send(socket, &request, sizeof(request), -1))
		protocol_receive(socket, &answer, sizeof(answer), &fd);
	return fd;
}
