// SPDX-License-Identifier: GPL-2.0
#include "daemon/sinks/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "daemon/capture/clock.h"
#include "daemon/folder_lock.h"
#include "daemon/sinks/append.h"
#include "lib/error.h"
#include "lib/read/files.h"

#define NAME_PATTERN "^[0-9]{8,18}-[0-9]{8}T[0-9]{6}Z\\" BATCH_FILE_SUFFIX "$"
#define MIN_FILES    8
/* For one batch. More would empty the folder for the benefit of whatever fills the disk. */
#define MAX_DELETIONS_FOR_ROOM 2

struct batch_file {
	guint64 number;
	guint64 bytes;
	gint64 written_unix_us;
	char *path;
};

struct batch_folder {
	char *path;
	int lock_fd;

	GQueue files; /* oldest first */
	guint64 last_number;
	int fd; /* of the last, or -1 */
	guint64 opened_ns;
	gboolean failing;

	struct sink_figures figures;
};

static void destroy_file(void *data)
{
	struct batch_file *file = data;

	g_free(file->path);
	g_free(file);
}

guint64 batch_folder_number_of(const char *file_path)
{
	return g_ascii_strtoull(strrchr(file_path, '/') + 1, NULL, 10);
}

static int compare_paths(const void *left, const void *right)
{
	guint64 a = batch_folder_number_of(*(char *const *)left), b = batch_folder_number_of(*(char *const *)right);

	return (a > b) - (a < b);
}

/* Files of other names are not ours to count or delete. */
GPtrArray *batch_folder_list(const char *path, GError **error)
{
	g_autoptr(GDir) listing = g_dir_open(path, 0, error);
	GPtrArray *paths;

	if (!listing)
		return NULL;
	paths = g_ptr_array_new_with_free_func(g_free);
	for (const char *name; (name = g_dir_read_name(listing));)
		if (g_regex_match_simple(NAME_PATTERN, name, G_REGEX_RAW, 0))
			g_ptr_array_add(paths, g_build_filename(path, name, NULL));
	g_ptr_array_sort(paths, compare_paths);
	return paths;
}

static void add_file(BatchFolder *folder, guint64 number, guint64 bytes, gint64 written_unix_us, const char *path)
{
	struct batch_file *file = g_new(struct batch_file, 1);

	*file = (struct batch_file){ number, bytes, written_unix_us, g_strdup(path) };
	g_queue_push_tail(&folder->files, file);
	folder->figures.stored_bytes += bytes;
	folder->last_number = MAX(folder->last_number, number);
}

static gboolean adopt_files(BatchFolder *folder, GError **error)
{
	g_autoptr(GPtrArray) paths = batch_folder_list(folder->path, error);
	struct stat status;

	for (guint i = 0; paths && i < paths->len; i++)
		if (!lstat(paths->pdata[i], &status))
			add_file(folder, batch_folder_number_of(paths->pdata[i]), status.st_size,
				 status.st_mtime * G_USEC_PER_SEC, paths->pdata[i]);
	return paths != NULL;
}

static void delete_file(BatchFolder *folder, struct batch_file *file)
{
	unlink(file->path);
	folder->figures.stored_bytes -= file->bytes;
	destroy_file(file);
}

/* Never the one that is open. */
static gboolean delete_oldest(BatchFolder *folder)
{
	if (folder->files.length <= (folder->fd >= 0))
		return FALSE;
	delete_file(folder, g_queue_pop_head(&folder->files));
	return TRUE;
}

static void close_file(BatchFolder *folder)
{
	const struct batch_file *file = g_queue_peek_tail(&folder->files);

	if (folder->fd < 0)
		return;
	close(folder->fd);
	folder->fd = -1;
	if (!file->bytes)
		delete_file(folder, g_queue_pop_tail(&folder->files));
}

static gboolean open_file(BatchFolder *folder)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_utc();
	g_autofree char *time = g_date_time_format(now, "%Y%m%dT%H%M%SZ");
	g_autofree char *path = g_strdup_printf("%s/%08" G_GUINT64_FORMAT "-%s" BATCH_FILE_SUFFIX, folder->path,
						folder->last_number + 1, time);

	folder->fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (folder->fd < 0)
		return FALSE;
	add_file(folder, folder->last_number + 1, 0, g_get_real_time(), path);
	folder->opened_ns = clock_now_ns();
	return TRUE;
}

static gboolean file_is_done(BatchFolder *folder, struct folder_limits limits)
{
	const struct batch_file *file = g_queue_peek_tail(&folder->files);
	struct stat status;

	return file->bytes >= limits.max_bytes / MIN_FILES ||
	       clock_now_ns() - folder->opened_ns >= MIN(limits.file_ns, limits.max_age_ns / 2) ||
	       fstat(folder->fd, &status) || !status.st_nlink;
}

/* Returns 0 or an errno. */
static int append(BatchFolder *folder, GBytes *frame, struct folder_limits limits)
{
	struct batch_file *file;
	int code;

	if (folder->fd >= 0 && file_is_done(folder, limits))
		close_file(folder);
	if (folder->fd < 0 && !open_file(folder))
		return errno;
	if (!append_whole(folder->fd, frame)) {
		code = errno;
		close_file(folder);
		return code;
	}

	file = g_queue_peek_tail(&folder->files);
	file->bytes += g_bytes_get_size(frame);
	file->written_unix_us = g_get_real_time();
	folder->figures.stored_bytes += g_bytes_get_size(frame);
	return 0;
}

static guint64 count_batches(const struct batch_file *file)
{
	g_autofree char *bytes = NULL;
	gsize size = 0, frame_size;
	guint64 count = 0;

	g_file_get_contents(file->path, &bytes, &size, NULL);
	for (gsize at = 0; at < size && !ZSTD_isError(frame_size = ZSTD_findFrameCompressedSize(bytes + at, size - at));
	     count++)
		at += frame_size;
	return count;
}

static gboolean make_room(BatchFolder *folder)
{
	guint64 count;

	if (folder->files.length <= (folder->fd >= 0))
		return FALSE;
	count = count_batches(g_queue_peek_head(&folder->files));
	folder->figures.evicted += count;
	notice("the disk of %s is full, so its oldest file was deleted, with %" G_GUINT64_FORMAT " batches",
	       folder->path, count);
	return delete_oldest(folder);
}

static gboolean oldest_has_expired(BatchFolder *folder, struct folder_limits limits)
{
	const struct batch_file *file = g_queue_peek_head(&folder->files);

	return file && g_get_real_time() - file->written_unix_us > (gint64)(limits.max_age_ns / NS_PER_US);
}

void batch_folder_trim(BatchFolder *folder, struct folder_limits limits)
{
	if (folder->fd >= 0 && file_is_done(folder, limits))
		close_file(folder);
	/* The newest stays, even if it is over the size by itself. */
	while (((folder->figures.stored_bytes > limits.max_bytes && folder->files.length > 1) ||
		oldest_has_expired(folder, limits)) &&
	       delete_oldest(folder))
		continue;
}

gboolean batch_folder_write(BatchFolder *folder, GBytes *frame, struct folder_limits limits, struct batch_place *place)
{
	int code = append(folder, frame, limits);

	for (int i = 0; i < MAX_DELETIONS_FOR_ROOM && (code == ENOSPC || code == EDQUOT) && make_room(folder); i++)
		code = append(folder, frame, limits);
	if (!code) {
		const struct batch_file *file = g_queue_peek_tail(&folder->files);
		gsize bytes = g_bytes_get_size(frame);

		*place = (struct batch_place){ file->path, file->number, file->bytes - bytes, bytes };
	}

	folder->figures.failed += code != 0;
	folder->figures.written += !code;
	if (code && !folder->failing)
		notice("cannot write in %s: %s; batches go only to the stream until that is mended", folder->path,
		       g_strerror(code));
	else if (!code && folder->failing)
		notice("writing in %s again", folder->path);
	folder->failing = code != 0;
	return !code;
}

BatchFolder *batch_folder_create(const char *path, GError **error)
{
	g_autoptr(BatchFolder) folder = g_new(BatchFolder, 1);

	*folder = (BatchFolder){ .path = g_strdup(path), .fd = -1 };
	folder->lock_fd = folder_lock(path, 0700, "--dir", error);
	return folder->lock_fd >= 0 && adopt_files(folder, error) ? g_steal_pointer(&folder) : NULL;
}

void batch_folder_destroy(BatchFolder *folder)
{
	close_file(folder);
	if (folder->lock_fd >= 0)
		close(folder->lock_fd);
	g_queue_clear_full(&folder->files, destroy_file);
	g_free(folder->path);
	g_free(folder);
}

struct sink_figures batch_folder_figures(const BatchFolder *folder)
{
	return folder->figures;
}
