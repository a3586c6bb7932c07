// SPDX-License-Identifier: GPL-2.0
/*
 * No file is kept open in case it is asked for. It is opened again by its path, and must then be the same inode, with
 * the same time of change. One that no path leads to is awaited: the file finder brings it with its next sample.
 *
 * One lock guards all, and is never held during I/O. The thread is not joined, since a file system may hang; each
 * parcel holds a reference to the memory.
 */
#include "daemon/symbolize/remote_files.h"

#include <unistd.h>

#include "daemon/symbolize/elf_layout.h"
#include "daemon/symbolize/regular_file.h"
#include "daemon/symbolize/remote_protocol.h"
#include "lib/error.h"

/* Past this many, all are forgotten, and those in use are added again. */
#define MAX_FILES   4096
#define MAX_PARCELS 64
#define CLOSING_US  (2 * G_TIME_SPAN_SECOND)

enum sending {
	SENDING_POSSIBLE,
	SENDING_BEGUN,
	SENDING_AWAITED,
	SENDING_NEVER,
};

struct sampled_file {
	char *path;
	struct stat status;
	enum sending sending;
};

struct parcel {
	RemoteFiles *files;
	char *file_id, *path;
	struct stat status;
	int fd; /* or -1, for the path */
};

struct remote_files {
	GMutex lock;
	GHashTable *sampled; /* by file id */
	char *url, *token, *ca_file;
	GThreadPool *sender; /* NULL once it is closed */
	guint parcels;
	GCond is_idle;
	gint is_forbidden; /* atomic */
};

static void destroy_sampled(void *data)
{
	struct sampled_file *file = data;

	g_free(file->path);
	g_free(file);
}

static gboolean is_unchanged(const struct stat *now, const struct stat *then)
{
	return now->st_dev == then->st_dev && now->st_ino == then->st_ino && now->st_size == then->st_size &&
	       now->st_ctim.tv_sec == then->st_ctim.tv_sec && now->st_ctim.tv_nsec == then->st_ctim.tv_nsec;
}

static gboolean open_parcel(struct parcel *parcel)
{
	struct identity identity;
	struct stat status;

	if (parcel->fd < 0) {
		parcel->fd = regular_file_open(parcel->path, &status);
		if (parcel->fd < 0 || !is_unchanged(&status, &parcel->status))
			return FALSE;
	}
	return identity_read(parcel->fd, &identity) && g_str_equal(identity.file_id, parcel->file_id);
}

static void post(const struct parcel *parcel)
{
	g_autofree char *url = NULL, *token = NULL, *ca_file = NULL;
	g_autoptr(GString) route = g_string_new(ROUTE_SYMBOL_CLAIMS);
	g_autoptr(GError) error = NULL;
	RemoteFiles *files = parcel->files;
	struct http_call call = { .file = &(struct http_file){ parcel->fd, parcel->status.st_size },
				  .timeout_ms = UPLOAD_TIMEOUT_MS,
				  .cancelled = &files->is_forbidden };

	g_mutex_lock(&files->lock);
	url = g_strdup(files->url);
	token = g_strdup(files->token);
	ca_file = g_strdup(files->ca_file);
	g_mutex_unlock(&files->lock);
	if (!url)
		return;

	http_add_parameter(g_string_append(route, parcel->file_id), "name", parcel->path);
	call.path = route->str;
	g_bytes_unref(http_request(&(struct http_peer){ url, token, ca_file }, &call, &error));
	if (error)
		notice("cannot hand %s to the collector, which asked for it: %s", parcel->path, error->message);
	else
		notice("handed %s to the collector, which asked for it", parcel->path);
}

static void deliver(void *data, void *unused G_GNUC_UNUSED)
{
	g_autofree struct parcel *parcel = data;
	g_autoptr(RemoteFiles) files = parcel->files;
	gboolean is_there = open_parcel(parcel);
	struct sampled_file *file;

	if (is_there)
		post(parcel);
	if (parcel->fd >= 0)
		close(parcel->fd);

	g_mutex_lock(&files->lock);
	file = g_hash_table_lookup(files->sampled, parcel->file_id);
	if (file)
		file->sending = is_there ? SENDING_POSSIBLE : SENDING_AWAITED;
	if (!--files->parcels)
		g_cond_signal(&files->is_idle);
	g_mutex_unlock(&files->lock);
	g_free(parcel->file_id);
	g_free(parcel->path);
}

RemoteFiles *remote_files_create(void)
{
	RemoteFiles *files = g_atomic_rc_box_new0(RemoteFiles);

	g_mutex_init(&files->lock);
	g_cond_init(&files->is_idle);
	files->sampled = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, destroy_sampled);
	files->sender = g_thread_pool_new(deliver, NULL, 1, FALSE, NULL);
	return files;
}

RemoteFiles *remote_files_ref(RemoteFiles *files)
{
	return g_atomic_rc_box_acquire(files);
}

static void clear_files(void *data)
{
	RemoteFiles *files = data;

	g_hash_table_unref(files->sampled);
	g_cond_clear(&files->is_idle);
	g_mutex_clear(&files->lock);
}

void remote_files_unref(RemoteFiles *files)
{
	g_atomic_rc_box_release_full(files, clear_files);
}

static void replace(char **text, const char *with)
{
	g_free(*text);
	*text = g_strdup(with);
}

void remote_files_set_peer(RemoteFiles *files, const struct http_peer *peer)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&files->lock);

	replace(&files->url, peer ? peer->url : NULL);
	replace(&files->token, peer ? peer->token : NULL);
	replace(&files->ca_file, peer ? peer->ca_file : NULL);
	g_atomic_int_set(&files->is_forbidden, !peer);
}

void remote_files_close(RemoteFiles *files)
{
	gint64 deadline_us = g_get_monotonic_time() + CLOSING_US;

	remote_files_set_peer(files, NULL);
	g_mutex_lock(&files->lock);
	while (files->parcels && g_cond_wait_until(&files->is_idle, &files->lock, deadline_us))
		continue;
	g_thread_pool_free(g_steal_pointer(&files->sender), FALSE, FALSE);
	g_mutex_unlock(&files->lock);
}

/* With the lock held, as is the next. */
static gboolean has_room(const RemoteFiles *files)
{
	return files->url && files->parcels < MAX_PARCELS;
}

static void dispatch(RemoteFiles *files, const char *file_id, struct sampled_file *file, int fd)
{
	struct parcel parcel = { remote_files_ref(files), g_strdup(file_id), g_strdup(file->path), file->status, fd };

	file->sending = SENDING_BEGUN;
	files->parcels++;
	g_thread_pool_push(files->sender, g_memdup2(&parcel, sizeof(parcel)), NULL);
}

/* Programs may run code from any file, also from one that holds their data. */
static gboolean is_binary(int fd, struct stat *status)
{
	struct elf_layout layout;

	return !fstat(fd, status) && (guint64)status->st_size <= UPLOAD_MAX_HOST_BYTES &&
	       elf_layout_read(fd, &layout) && elf_layout_find_segment(&layout, PT_LOAD, PF_X);
}

void remote_files_add(RemoteFiles *files, const struct identity *identity, int fd)
{
	struct sampled_file *file = g_new0(struct sampled_file, 1), *known;
	g_autoptr(GMutexLocker) locker = NULL;

	file->path = regular_file_path(fd);
	file->sending = is_binary(fd, &file->status) ? SENDING_POSSIBLE : SENDING_NEVER;

	locker = g_mutex_locker_new(&files->lock);
	known = g_hash_table_lookup(files->sampled, identity->file_id);
	if (known && known->sending == SENDING_BEGUN)
		file->sending = SENDING_BEGUN;
	if (known && known->sending == SENDING_AWAITED && file->sending == SENDING_POSSIBLE && has_room(files))
		dispatch(files, identity->file_id, file, fcntl(fd, F_DUPFD_CLOEXEC, 0));
	if (!known && g_hash_table_size(files->sampled) >= MAX_FILES)
		g_hash_table_remove_all(files->sampled);
	g_hash_table_insert(files->sampled, g_strdup(identity->file_id), file);
}

gboolean remote_files_keep(RemoteFiles *files, const struct identity *identity)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&files->lock);
	const struct sampled_file *file = g_hash_table_lookup(files->sampled, identity->file_id);

	return !files->url || (file && file->sending != SENDING_AWAITED);
}

static struct sampled_file *find_sendable(RemoteFiles *files, const char *file_id)
{
	struct sampled_file *file = g_hash_table_lookup(files->sampled, file_id);

	return file && file->sending == SENDING_POSSIBLE && has_room(files) ? file : NULL;
}

gboolean remote_files_can_send(RemoteFiles *files, const char *file_id)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&files->lock);

	return find_sendable(files, file_id) != NULL;
}

void remote_files_send(RemoteFiles *files, const char *file_id)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&files->lock);
	struct sampled_file *file = find_sendable(files, file_id);

	if (file)
		dispatch(files, file_id, file, -1);
}
