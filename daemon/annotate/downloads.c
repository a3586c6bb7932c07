// SPDX-License-Identifier: GPL-2.0
/* A download is kept as the descriptor of a file that has no name. The lock is never held during one. */
#include "daemon/annotate/downloads.h"

#include <string.h>
#include <unistd.h>

#include "daemon/symbolize/index_maker.h"
#include "lib/error.h"

/* Past any of these, all are dropped. */
#define MAX_KEPT       256
#define MAX_KEPT_BYTES ((gint64)1 << 30)
#define MAX_AGE_US     (10 * G_TIME_SPAN_MINUTE)
/* How long the servers are left alone after a failure. */
#define PAUSE_US G_TIME_SPAN_MINUTE

struct downloads {
	char *servers;

	GMutex lock;	  /* guards the rest */
	GHashTable *kept; /* by build id and path, a descriptor or -1 */
	gint64 kept_bytes, kept_since_us;
	GError *failure;
	gint64 resume_us;
};

static void close_kept(void *fd)
{
	if (GPOINTER_TO_INT(fd) >= 0)
		close(GPOINTER_TO_INT(fd));
}

Downloads *downloads_create(const char *servers)
{
	Downloads *downloads;

	if (!servers || !servers[strspn(servers, " ")])
		return NULL;
	downloads = g_new(Downloads, 1);
	*downloads = (Downloads){ .servers = g_strdup(servers),
				  .kept = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, close_kept) };
	g_mutex_init(&downloads->lock);
	return downloads;
}

void downloads_destroy(Downloads *downloads)
{
	g_free(downloads->servers);
	g_hash_table_unref(downloads->kept);
	g_clear_error(&downloads->failure);
	g_mutex_clear(&downloads->lock);
	g_free(downloads);
}

static int duplicate(int fd)
{
	return fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

/* FALSE if the servers are to be asked. */
static gboolean recall(Downloads *downloads, const char *key, int *fd, GError **error)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&downloads->lock);
	gint64 now_us = g_get_monotonic_time();
	void *kept;

	if (now_us - downloads->kept_since_us > MAX_AGE_US || downloads->kept_bytes > MAX_KEPT_BYTES ||
	    g_hash_table_size(downloads->kept) > MAX_KEPT) {
		g_hash_table_remove_all(downloads->kept);
		downloads->kept_bytes = 0;
		downloads->kept_since_us = now_us;
	}
	if (g_hash_table_lookup_extended(downloads->kept, key, NULL, &kept)) {
		*fd = duplicate(GPOINTER_TO_INT(kept));
		return TRUE;
	}
	if (now_us < downloads->resume_us)
		g_propagate_error(error, g_error_copy(downloads->failure));
	return now_us < downloads->resume_us;
}

static void remember(Downloads *downloads, const char *key, int fd, const GError *failure)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&downloads->lock);
	struct stat status;

	if (failure) {
		g_clear_error(&downloads->failure);
		downloads->failure = g_error_copy(failure);
		downloads->resume_us = g_get_monotonic_time() + PAUSE_US;
		return;
	}
	downloads->kept_bytes += fd < 0 || fstat(fd, &status) ? 0 : status.st_size;
	g_hash_table_insert(downloads->kept, g_strdup(key), GINT_TO_POINTER(duplicate(fd)));
}

/* @path is empty for the executable. */
static int download(Downloads *downloads, const char *build_id, const char *path, GError **error)
{
	g_autofree char *key = g_strconcat(build_id, path, NULL);
	g_autoptr(IndexMaker) maker = NULL;
	struct identity identity;
	int fd = -1;

	if (!identity_parse("", build_id, &identity) || recall(downloads, key, &fd, error))
		return fd;
	maker = index_maker_create(NULL);
	fd = index_maker_fetch_other(maker, downloads->servers, &identity, path, error);
	remember(downloads, key, fd, *error);
	return fd;
}

gboolean downloads_source(Downloads *downloads, const char *build_id, const char *path, SourceFile *file,
			  GError **error)
{
	/* The servers know absolute paths alone. A ".." in a URL would lead to their other routes. */
	g_autofree char *plain = *path == '/' && strlen(path) < PATH_MAX ? g_canonicalize_filename(path, "/") : NULL;
	int fd = plain ? download(downloads, build_id, plain, error) : -1;

	if (fd < 0)
		return !*error;
	file->origin = ORIGIN_DEBUGINFOD;
	return source_file_read(fd, plain, file, error);
}

int downloads_executable(Downloads *downloads, const char *build_id, GError **error)
{
	return download(downloads, build_id, "", error);
}
