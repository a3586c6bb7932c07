// SPDX-License-Identifier: GPL-2.0
#include "daemon/maps/file_open.h"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "daemon/capture/clock.h"
#include "daemon/maps/procfs.h"
#include "daemon/maps/vdso.h"
#include "daemon/symbolize/regular_file.h"

/* These show stat() another device than mappings do. An overlay also keeps a file's number when it copies it up. */
static gboolean hides_inodes(int fd)
{
	struct statfs file_system;

	return !fstatfs(fd, &file_system) &&
	       (file_system.f_type == OVERLAYFS_SUPER_MAGIC || file_system.f_type == BTRFS_SUPER_MAGIC);
}

/* A file that was written over, or deleted and made again, can keep both its path and its inode. */
static gboolean changed_since_mapped(const struct stat *status, const MappedFile *file)
{
	gint64 changed_ns = status->st_ctim.tv_sec * (gint64)NS_PER_SECOND + status->st_ctim.tv_nsec;

	/* A time in the future comes from another clock, and shows nothing. */
	return changed_ns > clock_to_unix_ns(file->mapped_ns) && changed_ns <= clock_to_unix_ns(clock_now_ns());
}

static int open_handle(int handle, const struct stat *status, const MappedFile *file, gboolean is_unchanged)
{
	int fd;

	if (!is_unchanged && changed_since_mapped(status, file))
		return -1;
	if (status->st_dev == file->device && status->st_ino == file->inode)
		return regular_file_reopen(handle);
	if (!hides_inodes(handle))
		return -1;

	/* An overlay may add high bits to the inode's number. Asking what a mapping shows is sure, but slow. */
	fd = regular_file_reopen(handle);
	if (fd < 0 || ((guint32)status->st_ino == (guint32)file->inode && !changed_since_mapped(status, file)) ||
	    procfs_maps_alike(fd, file))
		return fd;
	close(fd);
	return -1;
}

static int open_if_same(const char *path, const MappedFile *file, gboolean is_unchanged)
{
	struct stat status;
	int handle = regular_file_find(AT_FDCWD, path, &status), fd;

	if (handle < 0)
		return -1;
	fd = open_handle(handle, &status, file, is_unchanged);
	close(handle);
	return fd;
}

/* The module vouches for the executable's content. A container's libraries may be left only on that file's mount. */
static int open_held(const MappedFile *file, const struct file_witnesses *witnesses, gboolean through_mount)
{
	int handle =
		programs_open(witnesses->programs, witnesses->program_id, through_mount ? KSTROBE_PROGRAM_MOUNT : 0);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d%s", handle, through_mount ? file->path : "");
	int fd;

	if (handle < 0)
		return -1;
	fd = open_if_same(path, file, !through_mount);
	close(handle);
	return fd;
}

/* A loader first maps all of a library, and then cuts that up. On arm64, it is the code that is mapped first. */
static int open_remnant(const MappedFile *file, pid_t task)
{
	g_autofree char *folder = g_strdup_printf("/proc/%d/map_files", task);
	g_autoptr(GDir) mappings = g_dir_open(folder, 0, NULL);

	for (const char *range; mappings && (range = g_dir_read_name(mappings));) {
		guint64 start = g_ascii_strtoull(range, NULL, 16);

		if (start >= file->start) {
			g_autofree char *path = g_build_filename(folder, range, NULL);

			return start < file->end ? open_if_same(path, file, TRUE) : -1;
		}
	}
	return -1;
}

struct file_witnesses file_witnesses_of(const struct process *process, const struct kstrobe_sample *sample,
					Programs *programs)
{
	struct file_witnesses witnesses = { { (pid_t)sample->task.tid, process->pid }, programs, sample->program_id };

	memcpy(witnesses.tasks + 2, process->ancestors, sizeof(process->ancestors));
	return witnesses;
}

typedef int (*path_trial)(const char *path, const MappedFile *file, gboolean is_unchanged, void *data);

/* Tries the file's paths in each witness, and returns the first result that is not negative, or -1. */
static int ask_witnesses(const MappedFile *file, const struct file_witnesses *witnesses, path_trial try, void *data)
{
	gsize count = procfs_is_ours() ? G_N_ELEMENTS(witnesses->tasks) : 0;
	char path[PATH_MAX + 32];
	int result = -1;

	for (gsize i = 0; i < count && result < 0; i++) {
		pid_t task = witnesses->tasks[i];

		if (!task || (i && task == witnesses->tasks[i - 1]))
			continue;
		g_snprintf(path, sizeof(path), "/proc/%d/map_files/%" G_GINT64_MODIFIER "x-%" G_GINT64_MODIFIER "x",
			   task, file->start, file->end);
		result = try(path, file, TRUE, data);
		if (result >= 0)
			break;
		g_snprintf(path, sizeof(path), "/proc/%d/root%s", task, file->path);
		result = try(path, file, FALSE, data);
	}
	return result;
}

static int try_to_open(const char *path, const MappedFile *file, gboolean is_unchanged, void *unused G_GNUC_UNUSED)
{
	return open_if_same(path, file, is_unchanged);
}

static int try_to_stat(const char *path, const MappedFile *file, gboolean is_unchanged, void *status)
{
	return stat(path, status) || (!is_unchanged && changed_since_mapped(status, file)) ? -1 : 0;
}

gboolean file_glance(const MappedFile *file, const struct file_witnesses *witnesses, struct stat *status)
{
	return file->inode && !ask_witnesses(file, witnesses, try_to_stat, status);
}

int file_open(const MappedFile *file, const struct file_witnesses *witnesses)
{
	int fd;

	if (!file->inode)
		return vdso_open(file, witnesses->tasks[0]);
	fd = ask_witnesses(file, witnesses, try_to_open, NULL);
	if (fd < 0 && procfs_is_ours())
		fd = open_remnant(file, witnesses->tasks[0]);
	if (fd < 0)
		fd = open_if_same(file->path, file, FALSE);
	if (fd < 0 && witnesses->programs)
		fd = open_held(file, witnesses, FALSE);
	return fd < 0 && witnesses->programs ? open_held(file, witnesses, TRUE) : fd;
}
