// SPDX-License-Identifier: GPL-2.0
#include "daemon/labels/cgroups.h"

#include <dirent.h>
#include <gio/gunixmounts.h>
#include <string.h>
#include <sys/stat.h>

#include "daemon/capture/clock.h"

#define ROOT_ID	    1
#define MAX_CGROUPS 65536
/* Nothing reports a removal, so the file system is read again once the table has doubled and grown by this many. */
#define SLACK 1024
/* Samples cause a scan only after a pause this many times as long as the last. */
#define PAUSE_PER_COST 20
/* A sample may wait this long for its files, and so come in a later window than its own. */
#define KEEP_NS (30 * NS_PER_SECOND)

struct cgroup {
	guint64 id;
	guint64 seen_ns;
	guint64 gone_ns; /* when it was first found missing, or 0 */
	char path[];	 /* empty if it has been looked for, and is not yet found */
};

struct cgroups {
	char *mount;	/* NULL if there is none */
	char *top_path; /* of the cgroup at the mount point; empty for the root */
	gboolean sees_only_a_part;
	gboolean has_scanned; /* in this window */
	GThreadPool *scanner;
	GMutex scan_lock; /* held throughout a scan, and taken first */
	guint64 scanned_ns;

	GMutex lock; /* guards the rest, and is never held during I/O */
	GHashTable *by_id;
	guint scan_at; /* this many entries */
	guint64 rested_ns, forget_before_ns;
};

gboolean cgroups_match_perf(void)
{
	g_autofree char *controllers = NULL;

	/* Its name, hierarchy, number of cgroups, and whether it is enabled. */
	return g_file_get_contents("/proc/cgroups", &controllers, NULL, NULL) &&
	       g_regex_match_simple("^perf_event\t0\t\\d+\t1$", controllers, G_REGEX_MULTILINE, 0);
}

static void remember(Cgroups *cgroups, guint64 id, const char *path)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cgroups->lock);
	struct cgroup *cgroup;

	if (g_hash_table_size(cgroups->by_id) >= MAX_CGROUPS && !g_hash_table_contains(cgroups->by_id, &id))
		return;
	cgroup = g_malloc(sizeof(*cgroup) + strlen(path) + 1);
	*cgroup = (struct cgroup){ .id = id, .seen_ns = clock_now_ns() };
	memcpy(cgroup->path, path, strlen(path) + 1);
	g_hash_table_add(cgroups->by_id, cgroup);
}

/* Takes @below, a path from the mount point, and queues its folders. */
static void scan_folder(Cgroups *cgroups, char *below, GQueue *waiting)
{
	g_autofree char *folder = g_strconcat(cgroups->mount, below, NULL);
	g_autofree char *path = g_strconcat(cgroups->top_path, below, NULL);
	struct stat status;
	DIR *listing = NULL;

	if (!stat(folder, &status)) {
		remember(cgroups, status.st_ino, *path ? path : "/");
		listing = status.st_nlink > 2 ? opendir(folder) : NULL;
	}
	for (const struct dirent *entry; listing && (entry = readdir(listing));)
		if (entry->d_type == DT_DIR && !g_str_equal(entry->d_name, ".") && !g_str_equal(entry->d_name, ".."))
			g_queue_push_tail(waiting, g_strconcat(below, "/", entry->d_name, NULL));
	if (listing)
		closedir(listing);
	g_free(below);
}

static gboolean is_long_gone(void *key, void *value G_GNUC_UNUSED, void *data)
{
	const Cgroups *cgroups = data;
	struct cgroup *cgroup = key;

	if (!cgroup->gone_ns && cgroup->seen_ns < cgroups->scanned_ns)
		cgroup->gone_ns = clock_now_ns();
	return cgroup->gone_ns && cgroup->gone_ns < cgroups->forget_before_ns;
}

static void scan(Cgroups *cgroups)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cgroups->scan_lock);
	GQueue waiting = G_QUEUE_INIT;

	cgroups->scanned_ns = clock_now_ns();
	if (cgroups->mount)
		g_queue_push_tail(&waiting, g_strdup(""));
	while (waiting.length)
		scan_folder(cgroups, g_queue_pop_head(&waiting), &waiting);

	g_mutex_lock(&cgroups->lock);
	g_hash_table_foreach_remove(cgroups->by_id, is_long_gone, cgroups);
	cgroups->scan_at = MIN(2 * g_hash_table_size(cgroups->by_id) + SLACK, MAX_CGROUPS / 2);
	cgroups->rested_ns = clock_now_ns() + PAUSE_PER_COST * (clock_now_ns() - cgroups->scanned_ns);
	g_mutex_unlock(&cgroups->lock);
}

static void scan_on_request(void *cgroups, void *unused G_GNUC_UNUSED)
{
	scan(cgroups);
}

/* A mount of the whole hierarchy is best. Any other shows paths as our own cgroup namespace has them. */
static void choose_mount(Cgroups *cgroups)
{
	g_autolist(GUnixMountEntry) mounts = g_unix_mounts_get(NULL);

	for (const GList *item = mounts; item && (!cgroups->mount || cgroups->sees_only_a_part); item = item->next) {
		const char *top = g_unix_mount_get_root_path(item->data) ?: "/";
		struct stat status;

		if (!g_str_equal(g_unix_mount_get_fs_type(item->data), "cgroup2") ||
		    stat(g_unix_mount_get_mount_path(item->data), &status))
			continue;
		g_free(cgroups->mount);
		g_free(cgroups->top_path);
		cgroups->sees_only_a_part = status.st_ino != ROOT_ID;
		cgroups->mount = g_strdup(g_unix_mount_get_mount_path(item->data));
		cgroups->top_path = g_strdup(cgroups->sees_only_a_part && !g_str_equal(top, "/") ? top : "");
	}
}

Cgroups *cgroups_create(void)
{
	Cgroups *cgroups = g_new0(Cgroups, 1);

	g_mutex_init(&cgroups->lock);
	g_mutex_init(&cgroups->scan_lock);
	cgroups->scanner = g_thread_pool_new(scan_on_request, NULL, 1, FALSE, NULL);
	cgroups->by_id = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	choose_mount(cgroups);
	scan(cgroups);
	cgroups->rested_ns = 0;
	return cgroups;
}

void cgroups_destroy(Cgroups *cgroups)
{
	g_thread_pool_free(cgroups->scanner, TRUE, TRUE);
	g_hash_table_unref(cgroups->by_id);
	g_mutex_clear(&cgroups->scan_lock);
	g_mutex_clear(&cgroups->lock);
	g_free(cgroups->mount);
	g_free(cgroups->top_path);
	g_free(cgroups);
}

void cgroups_note(Cgroups *cgroups, guint64 id, const char *path)
{
	/* Paths from two different roots would not be comparable. */
	if (!cgroups->sees_only_a_part)
		remember(cgroups, id, path);
}

void cgroups_want(Cgroups *cgroups, guint64 id)
{
	gboolean scans;

	g_mutex_lock(&cgroups->lock);
	scans = id && !g_hash_table_contains(cgroups->by_id, &id) && clock_now_ns() >= cgroups->rested_ns;
	if (scans)
		cgroups->rested_ns = G_MAXUINT64;
	g_mutex_unlock(&cgroups->lock);

	if (scans) {
		remember(cgroups, id, "");
		g_thread_pool_push(cgroups->scanner, cgroups, NULL);
	}
}

void cgroups_begin_window(Cgroups *cgroups, guint64 start_ns)
{
	gboolean has_grown;

	g_mutex_lock(&cgroups->lock);
	has_grown = g_hash_table_size(cgroups->by_id) >= cgroups->scan_at;
	cgroups->forget_before_ns = start_ns - MIN(start_ns, KEEP_NS);
	g_mutex_unlock(&cgroups->lock);

	cgroups->has_scanned = has_grown;
	if (has_grown)
		scan(cgroups);
}

static char *copy_path(Cgroups *cgroups, guint64 id)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cgroups->lock);
	const struct cgroup *cgroup = g_hash_table_lookup(cgroups->by_id, &id);

	return cgroup && *cgroup->path ? g_strdup(cgroup->path) : NULL;
}

char *cgroups_find(Cgroups *cgroups, guint64 id)
{
	char *path = copy_path(cgroups, id);

	if (path || !id || cgroups->has_scanned)
		return path;
	cgroups->has_scanned = TRUE;
	scan(cgroups);
	return copy_path(cgroups, id);
}
