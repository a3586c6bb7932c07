// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/held_file.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#define SMALL_FILE_BYTES (1 << 20)
#define MAX_COPIED_BYTES (64 << 20)

static gssize copied_bytes; /* atomic; of all copies in this process */

static void let_go(HeldFile *file)
{
	if (file->fd >= 0)
		close(file->fd);
	if (file->is_copy)
		g_atomic_pointer_add(&copied_bytes, -file->status.st_size);
	file->fd = -1;
	file->is_copy = FALSE;
}

gboolean held_file_copy(HeldFile *file)
{
	off_t size = file->status.st_size, from = 0;
	int copy = -1;

	if (file->is_copy || file->fd < 0)
		return TRUE;

	if (g_atomic_pointer_add(&copied_bytes, size) + size <= MAX_COPIED_BYTES)
		copy = memfd_create("kstrobe-binary", MFD_CLOEXEC);
	if (copy >= 0 && sendfile(copy, file->fd, &from, size) == size) {
		let_go(file);
		file->fd = copy;
		file->is_copy = TRUE;
		return TRUE;
	}

	if (copy >= 0)
		close(copy);
	g_atomic_pointer_add(&copied_bytes, -size);
	return FALSE;
}

HeldFile *held_file_create(const struct identity *identity, int fd)
{
	g_autoptr(HeldFile) file = g_new0(HeldFile, 1);

	file->identity = *identity;
	file->root = -1;
	file->path = regular_file_path(fd);
	file->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (file->fd < 0 || fstat(fd, &file->status))
		return NULL;

	/* A descriptor would not save it from being written over. */
	if (file->status.st_size <= SMALL_FILE_BYTES)
		held_file_copy(file);
	return g_steal_pointer(&file);
}

gboolean held_file_add_root(HeldFile *file, pid_t task)
{
	g_autofree char *link = g_strdup_printf("/proc/%d/root", task);
	g_autofree char *prefix = g_file_read_link(link, NULL);
	struct statx ours, theirs;

	if (!prefix || statx(AT_FDCWD, link, 0, STATX_INO | STATX_MNT_ID, &theirs) ||
	    statx(AT_FDCWD, "/", 0, STATX_INO | STATX_MNT_ID, &ours))
		return FALSE;
	if (ours.stx_mnt_id != theirs.stx_mnt_id || ours.stx_ino != theirs.stx_ino)
		file->root = open(link, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (file->root >= 0 && g_str_has_prefix(file->path, prefix) && file->path[strlen(prefix)] == '/')
		file->root_length = strlen(prefix);
	return TRUE;
}

void held_file_destroy(HeldFile *file)
{
	let_go(file);
	if (file->root >= 0)
		close(file->root);
	g_free(file->path);
	g_free(file);
}

static gboolean is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

gboolean held_file_park(HeldFile *file)
{
	struct stat status;

	if (stat(file->path, &status) || !is_same_file(&status, &file->status))
		return FALSE;
	let_go(file);
	return TRUE;
}

int held_file_open(const HeldFile *file)
{
	struct stat status;
	int fd;

	if (file->fd >= 0)
		return fcntl(file->fd, F_DUPFD_CLOEXEC, 0);

	fd = regular_file_open(file->path, &status);
	if (fd < 0 || is_same_file(&status, &file->status))
		return fd;
	close(fd);
	return -1;
}

int held_file_take(HeldFile *file)
{
	int fd = held_file_open(file);

	if (!file->is_copy)
		let_go(file);
	return fd;
}
