// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/indexer/fetch.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <ftw.h>
#include <stdio.h>

#include "daemon/symbolize/indexer/protocol.h"

#define FUNCTION(library, name) ((typeof(&(name)))dlsym(library, #name))

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED, int type G_GNUC_UNUSED,
			struct FTW *place G_GNUC_UNUSED)
{
	return remove(path);
}

int fetch_debug_file(const char *servers, const char *build_id, int *fd)
{
	/* Linked in, it would bring some thirty libraries into every run of kstrobe. */
	void *library = dlopen(DEBUGINFOD_SONAME, RTLD_NOW);
	char folder[] = "/var/tmp/kstrobe-fetch-XXXXXX";
	debuginfod_client *client;

	if (!library || !g_mkdtemp(folder))
		return WORKER_NO_CLIENT;

	if (*servers) {
		g_setenv("DEBUGINFOD_URLS", servers, TRUE);
		g_setenv("DEBUGINFOD_TIMEOUT", G_STRINGIFY(FETCH_PATIENT_SECONDS), FALSE);
	}
	/* The index is what we keep, so the client's own cache lasts for one download. */
	g_setenv("DEBUGINFOD_CACHE_PATH", folder, TRUE);
	g_setenv("DEBUGINFOD_TIMEOUT", G_STRINGIFY(FETCH_TIMEOUT_SECONDS), FALSE);
	g_setenv("DEBUGINFOD_MAXTIME", G_STRINGIFY(FETCH_MAX_SECONDS), FALSE);
	g_setenv("DEBUGINFOD_RETRY_LIMIT", "0", FALSE);
	client = FUNCTION(library, debuginfod_begin)();
	*fd = client ? FUNCTION(library, debuginfod_find_debuginfo)(client, (const unsigned char *)build_id, 0, NULL)
		     : -ENOMEM;
	nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);

	if (*fd >= 0)
		return 0;
	return *fd == -ENOENT ? WORKER_NOT_ON_SERVER : WORKER_FAILED;
}
