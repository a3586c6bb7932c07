// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/symbols/fetching.h"

#include <unistd.h>

#include "daemon/symbolize/index_maker.h"
#include "lib/error.h"
#include "lib/http.h"
#include "tools/collector/symbols/intake.h"

#define MAX_WAITING 4096
#define SHIFT_US    G_TIME_SPAN_SECOND
/* How long the fleet leaves a build alone after asking for it, and after a failure. */
#define ASKED_MS  MS_PER_HOUR
#define FAILED_MS (600 * MS_PER_SECOND)
/* How long this collector leaves the servers alone after a failure. */
#define PAUSE_US G_TIME_SPAN_MINUTE

struct fetching {
	char *servers;
	gint64 resume_us;
	GMutex lock;	     /* guards the table */
	GHashTable *waiting; /* paths, by build id */
};

Fetching *fetching_create(GStrv servers)
{
	Fetching *fetching = g_new(Fetching, 1);

	*fetching = (Fetching){ .servers = g_strjoinv(" ", servers),
				.waiting = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free) };
	g_mutex_init(&fetching->lock);
	return fetching;
}

void fetching_destroy(Fetching *fetching)
{
	g_free(fetching->servers);
	g_hash_table_unref(fetching->waiting);
	g_mutex_clear(&fetching->lock);
	g_free(fetching);
}

const char *fetching_servers(const Fetching *fetching)
{
	return fetching->servers;
}

static gboolean is_worth_asking(const Build *build)
{
	for (guint i = 0; i < build->files->len; i++) {
		const struct stored_file *file = &g_array_index(build->files, struct stored_file, i);

		if (file->source == FROM_DEBUGINFOD ? !intake_takes(file, FROM_DEBUGINFOD)
						    : file->source == FROM_UPLOAD && file->grade == GRADE_COMPLETE)
			return FALSE;
	}
	return !build->was_fetched;
}

void fetching_add(Fetching *fetching, const Build *build, const struct identity *identity, const char *path)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fetching->lock);

	if (*identity->build_id && is_worth_asking(build) && g_hash_table_size(fetching->waiting) < MAX_WAITING)
		g_hash_table_insert(fetching->waiting, g_strdup(identity->build_id), build_copy_name(path));
}

/* Returns its path, or NULL if none waits. */
static char *take_next(Fetching *fetching, struct identity *identity)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fetching->lock);
	g_autofree void *build_id = NULL;
	GHashTableIter all;
	void *path;

	g_hash_table_iter_init(&all, fetching->waiting);
	if (!g_hash_table_iter_next(&all, &build_id, &path))
		return NULL;
	g_hash_table_iter_steal(&all);
	identity_parse("", build_id, identity);
	return path;
}

/* A file that is refused is no failure of the servers. */
static gboolean download(Fetching *fetching, Symbols *symbols, const struct identity *identity, const char *path,
			 GError **error)
{
	g_autoptr(IndexMaker) maker = index_maker_create(NULL);
	struct delivery delivery = { index_maker_fetch(maker, fetching->servers, identity, error), path,
				     FROM_DEBUGINFOD, *identity, FALSE };
	g_autoptr(GError) refusal = NULL;

	if (delivery.fd < 0)
		return !*error;
	json_decref(intake_index(symbols, &delivery, &refusal));
	close(delivery.fd);
	if (refusal && refusal->domain == HTTP_ERROR)
		notice("debuginfod's file for %s is not used: %s", path, refusal->message);
	else if (refusal)
		g_propagate_error(error, g_steal_pointer(&refusal));
	return !*error;
}

gboolean fetching_do(Fetching *fetching, Symbols *symbols, const struct identity *sampled, const char *path,
		     GError **error)
{
	g_autoptr(Build) build = builds_read(symbols->builds, sampled, error);
	struct identity identity;

	identity_parse("", sampled->build_id, &identity);
	if (!build || !is_worth_asking(build))
		return build != NULL;
	return builds_put_fetch(symbols->builds, &identity, store_now_ms() + FAILED_MS, error) &&
	       download(fetching, symbols, &identity, path, error) &&
	       builds_put_fetch(symbols->builds, &identity, store_now_ms() + ASKED_MS, error);
}

gboolean fetching_work(Fetching *fetching, Symbols *symbols, GError **error)
{
	gint64 begun_us = g_get_monotonic_time();

	while (begun_us >= fetching->resume_us && g_get_monotonic_time() < begun_us + SHIFT_US) {
		struct identity identity;
		g_autofree char *path = take_next(fetching, &identity);

		if (!path)
			break;
		if (!fetching_do(fetching, symbols, &identity, path, error)) {
			fetching->resume_us = g_get_monotonic_time() + PAUSE_US;
			return FALSE;
		}
	}
	return TRUE;
}
