// SPDX-License-Identifier: GPL-2.0
#include "daemon/sinks/append.h"

#include <errno.h>
#include <unistd.h>

gboolean append_whole(int fd, GBytes *frame)
{
	off_t start = lseek(fd, 0, SEEK_CUR);
	gsize size, done = 0;
	const guint8 *bytes = g_bytes_get_data(frame, &size);
	int code;

	while (done < size) {
		ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes + done, size - done));

		if (written < 0)
			break;
		done += written;
	}
	if (done == size)
		return TRUE;

	code = errno;
	if (start >= 0 && !ftruncate(fd, start))
		lseek(fd, start, SEEK_SET);
	errno = code;
	return FALSE;
}
