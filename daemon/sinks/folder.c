// SPDX-License-Identifier: GPL-2.0
#include "daemon/sinks/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/capture/clock.h"
#include "daemon/folder_lock.h"
#include "daemon/sinks/append.h"
#include "lib/batch.h"
#include "lib/error.h"
#include "lib/read/files.h"

#define NAME_PATTERN "^[0-9]{8,18}-[0-9]{8}T[0-9]{6}Z\\" BATCH_FILE_SUFFIX "$"
#define MIN_FILES    8
/* For one batch. More would empty the folder for the benefit of whatever fills the disk. */
#define MAX_DELETIONS_FOR_ROOM 2

struct batch_file {
	guint64 number;
	guint64 bytes;
	char *path;
};

struct folder_sink {
	struct sink sink;
	char *path;
	int lock_fd;
	guint64 max_bytes, file_ns;

	GQueue files; /* oldest first */
	guint64 last_number;
	int fd; /* of the last, or -1 */
	guint64 opened_ns;
	gboolean failing;

	gsize bytes, unwritten; /* atomic */
};

static void destroy_file(void *data)
{
	struct batch_file *file = data;

	g_free(file->path);
	g_free(file);
}

static int compare_files(const void *left, const void *right, void *data G_GNUC_UNUSED)
{
	const struct batch_file *a = left, *b = right;

	return (a->number > b->number) - (a->number < b->number);
}

static void add_file(FolderSink *folder, guint64 number, guint64 bytes, const char *path)
{
	struct batch_file *file = g_new(struct batch_file, 1);

	*file = (struct batch_file){ number, bytes, g_strdup(path) };
	g_queue_push_tail(&folder->files, file);
	g_atomic_pointer_add(&folder->bytes, bytes);
	folder->last_number = MAX(folder->last_number, number);
}

/* Files of other names are not ours to count or delete. */
static gboolean adopt_files(FolderSink *folder, GError **error)
{
	g_autoptr(GDir) listing = g_dir_open(folder->path, 0, error);
	const char *name;

	while (listing && (name = g_dir_read_name(listing))) {
		g_autofree char *path = g_build_filename(folder->path, name, NULL);
		struct stat status;

		if (g_regex_match_simple(NAME_PATTERN, name, G_REGEX_RAW, 0) && !lstat(path, &status))
			add_file(folder, g_ascii_strtoull(name, NULL, 10), status.st_size, path);
	}
	g_queue_sort(&folder->files, compare_files, NULL);
	return listing != NULL;
}

static void delete_file(FolderSink *folder, struct batch_file *file)
{
	unlink(file->path);
	g_atomic_pointer_add(&folder->bytes, -(gssize)file->bytes);
	destroy_file(file);
}

/* Never the one that is open. */
static gboolean delete_oldest(FolderSink *folder)
{
	if (folder->files.length <= (folder->fd >= 0))
		return FALSE;
	delete_file(folder, g_queue_pop_head(&folder->files));
	return TRUE;
}

static void close_file(FolderSink *folder)
{
	const struct batch_file *file = g_queue_peek_tail(&folder->files);

	if (folder->fd < 0)
		return;
	close(folder->fd);
	folder->fd = -1;
	if (!file->bytes)
		delete_file(folder, g_queue_pop_tail(&folder->files));
}

static gboolean open_file(FolderSink *folder)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_utc();
	g_autofree char *time = g_date_time_format(now, "%Y%m%dT%H%M%SZ");
	g_autofree char *path = g_strdup_printf("%s/%08" G_GUINT64_FORMAT "-%s" BATCH_FILE_SUFFIX, folder->path,
						folder->last_number + 1, time);

	folder->fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (folder->fd < 0)
		return FALSE;
	add_file(folder, folder->last_number + 1, 0, path);
	folder->opened_ns = clock_now_ns();
	return TRUE;
}

static gboolean file_is_done(FolderSink *folder)
{
	const struct batch_file *file = g_queue_peek_tail(&folder->files);
	struct stat status;

	return file->bytes >= folder->max_bytes / MIN_FILES || clock_now_ns() - folder->opened_ns >= folder->file_ns ||
	       fstat(folder->fd, &status) || !status.st_nlink;
}

/* Returns 0 or an errno. */
static int append(FolderSink *folder, GBytes *frame)
{
	struct batch_file *file;
	int code;

	if (folder->fd >= 0 && file_is_done(folder))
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
	g_atomic_pointer_add(&folder->bytes, g_bytes_get_size(frame));
	return 0;
}

static void write_batch(struct sink *sink, const Profile *profile G_GNUC_UNUSED, GBytes *encoded)
{
	FolderSink *folder = (FolderSink *)sink;
	g_autoptr(GBytes) frame = batch_compress(encoded);
	int code = append(folder, frame);

	for (int i = 0; i < MAX_DELETIONS_FOR_ROOM && (code == ENOSPC || code == EDQUOT) && delete_oldest(folder);
	     i++) {
		notice("the disk of %s is full, so its oldest file was deleted", folder->path);
		code = append(folder, frame);
	}
	while (folder_sink_bytes(folder) > folder->max_bytes && delete_oldest(folder))
		continue;

	if (code)
		g_atomic_pointer_add(&folder->unwritten, 1);
	if (code && !folder->failing)
		notice("cannot write in %s: %s; batches go only to the stream until that is mended", folder->path,
		       g_strerror(code));
	else if (!code && folder->failing)
		notice("writing in %s again", folder->path);
	folder->failing = code != 0;
}

FolderSink *folder_sink_create(const char *path, guint64 max_bytes, guint64 file_ns, GError **error)
{
	g_autoptr(FolderSink) folder = g_new(FolderSink, 1);

	*folder = (FolderSink){
		.sink.write = write_batch, .path = g_strdup(path), .max_bytes = max_bytes, .file_ns = file_ns, .fd = -1
	};
	folder->lock_fd = folder_lock(path, 0700, "--dir", error);
	return folder->lock_fd >= 0 && adopt_files(folder, error) ? g_steal_pointer(&folder) : NULL;
}

void folder_sink_destroy(FolderSink *folder)
{
	close_file(folder);
	if (folder->lock_fd >= 0)
		close(folder->lock_fd);
	g_queue_clear_full(&folder->files, destroy_file);
	g_free(folder->path);
	g_free(folder);
}

struct sink *folder_sink_base(FolderSink *folder)
{
	return &folder->sink;
}

guint64 folder_sink_bytes(const FolderSink *folder)
{
	return g_atomic_pointer_get(&folder->bytes);
}

guint64 folder_sink_unwritten(const FolderSink *folder)
{
	return g_atomic_pointer_get(&folder->unwritten);
}
