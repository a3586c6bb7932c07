// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/indexer/fetch.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <ftw.h>
#include <stdio.h>

#define FUNCTION(library, name) ((typeof(&(name)))dlsym(library, #name))

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED, int type G_GNUC_UNUSED,
			struct FTW *place G_GNUC_UNUSED)
{
	return remove(path);
}

static int find(void *library, debuginfod_client *client, const struct job *job)
{
	const unsigned char *build_id = (const unsigned char *)job->identity.build_id;

	if (job->fetched == FETCH_SOURCE)
		return FUNCTION(library, debuginfod_find_source)(client, build_id, 0, job->source, NULL);
	if (job->fetched == FETCH_EXECUTABLE)
		return FUNCTION(library, debuginfod_find_executable)(client, build_id, 0, NULL);
	return FUNCTION(library, debuginfod_find_debuginfo)(client, build_id, 0, NULL);
}

int fetch_file(const struct job *job, int *fd)
{
	/* Linked in, it would bring some thirty libraries into every run of kstrobe. */
	void *library = dlopen(DEBUGINFOD_SONAME, RTLD_NOW);
	char folder[] = "/var/tmp/kstrobe-fetch-XXXXXX";
	debuginfod_client *client;

	if (!library || !g_mkdtemp(folder))
		return WORKER_NO_CLIENT;

	if (*job->servers) {
		g_setenv("DEBUGINFOD_URLS", job->servers, TRUE);
		g_setenv("DEBUGINFOD_TIMEOUT", G_STRINGIFY(FETCH_PATIENT_SECONDS), FALSE);
	}
	/* The index is what we keep, so the client's own cache lasts for one download. */
	g_setenv("DEBUGINFOD_CACHE_PATH", folder, TRUE);
	g_setenv("DEBUGINFOD_TIMEOUT", G_STRINGIFY(FETCH_TIMEOUT_SECONDS), FALSE);
	g_setenv("DEBUGINFOD_MAXTIME", G_STRINGIFY(FETCH_MAX_SECONDS), FALSE);
	g_setenv("DEBUGINFOD_RETRY_LIMIT", "0", FALSE);
	client = FUNCTION(library, debuginfod_begin)();
	*fd = client ? find(library, client, job) : -ENOMEM;
	nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);

	if (*fd >= 0)
		return 0;
	/* The client makes one file's name of a source's whole path, and refuses one that is too long for that. */
	return *fd == -ENOENT || (job->fetched == FETCH_SOURCE && (*fd == -EINVAL || *fd == -ENAMETOOLONG))
		       ? WORKER_NOT_ON_SERVER
		       : WORKER_FAILED;
}
