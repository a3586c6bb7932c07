// SPDX-License-Identifier: GPL-2.0
#include "daemon/sinks/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/sinks/append.h"
#include "lib/batch.h"
#include "lib/error.h"

/* A profile tells what everyone on the host runs, so it is private. Under sudo, it is private to who asked for it. */
static void give_to_caller(int fd)
{
	guint64 user, group;

	if (!geteuid() && g_ascii_string_to_unsigned(g_getenv("SUDO_UID") ?: "", 10, 0, G_MAXUINT32, &user, NULL) &&
	    g_ascii_string_to_unsigned(g_getenv("SUDO_GID") ?: "", 10, 0, G_MAXUINT32, &group, NULL) &&
	    fchown(fd, user, group))
		notice("the recording stays root's: %s", g_strerror(errno));
}

static void write_batch(struct sink *sink, const Profile *profile G_GNUC_UNUSED, GBytes *encoded)
{
	FileSink *file = (FileSink *)sink;
	g_autoptr(GBytes) frame = batch_compress(encoded);

	if (!file->failure) {
		if (append_whole(file->fd, frame)) {
			file->bytes += g_bytes_get_size(frame);
			return;
		}
		g_atomic_int_set(&file->failure, errno);
		close(file->fd);
		file->fd = g_file_open_tmp("kstrobe-XXXXXX.out", &file->rescue_path, NULL);
		if (file->fd >= 0)
			give_to_caller(file->fd);
	}
	if (!append_whole(file->fd, frame))
		file->rescue_failed = TRUE;
}

static int open_output(const char *path, GError **error)
{
	g_autofree char *old = g_strconcat(path, ".old", NULL);
	struct stat status;
	int fd;

	if (g_str_equal(path, "-")) {
		if (!isatty(STDOUT_FILENO))
			return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
		error_usage(error, "a recording is binary, and the output is a terminal; redirect it");
		return -1;
	}

	if (!lstat(path, &status) && S_ISREG(status.st_mode) && status.st_size && rename(path, old)) {
		error_errno(error, "cannot keep the earlier %s as %s", path, old);
		return -1;
	}
	fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd >= 0)
		give_to_caller(fd);
	else if (errno == EEXIST)
		fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);
	if (fd < 0)
		error_errno(error, "cannot write %s", path);
	return fd;
}

FileSink *file_sink_create(const char *path, GError **error)
{
	int fd = open_output(path, error);
	FileSink *file;

	if (fd < 0)
		return NULL;
	file = g_new(FileSink, 1);
	*file = (FileSink){ .sink.write = write_batch, .path = g_strdup(path), .fd = fd };
	return file;
}

gboolean file_sink_finish(FileSink *file, GError **error)
{
	int fd = file->fd;

	file->fd = -1;
	if (close(fd) && !file->failure)
		return error_errno(error, "cannot write %s", file->path);
	if (!file->failure)
		return TRUE;

	if (file->rescue_failed)
		return error_failed(error,
				    "cannot write %s: %s. It holds the batches before that; the rest is lost, since %s "
				    "could not take it either. Make room, or name another file with -o",
				    file->path, g_strerror(file->failure), g_get_tmp_dir());
	return error_failed(error,
			    "cannot write %s: %s. It holds the batches before that, and the rest is in %s; "
			    "`kstrobe report` reads the two together",
			    file->path, g_strerror(file->failure), file->rescue_path);
}

void file_sink_destroy(FileSink *file)
{
	if (file->fd >= 0)
		close(file->fd);
	g_free(file->rescue_path);
	g_free(file->path);
	g_free(file);
}
