// SPDX-License-Identifier: GPL-2.0
#include "daemon/probes/site.h"

#include <unistd.h>

ProbedFile *probed_file_create(const char *path, int fd)
{
	ProbedFile *file = g_atomic_rc_box_new0(ProbedFile);

	*file = (ProbedFile){ .path = g_strdup(path), .fd = fd };
	return file;
}

ProbedFile *probed_file_ref(ProbedFile *file)
{
	return g_atomic_rc_box_acquire(file);
}

static void clear_file(void *data)
{
	ProbedFile *file = data;

	g_free(file->path);
	close(file->fd);
}

void probed_file_unref(ProbedFile *file)
{
	g_atomic_rc_box_release_full(file, clear_file);
}

Site *site_create(enum site_kind kind, ProbedFile *file, const char *group, const char *name, const char *symbol)
{
	Site *site = g_atomic_rc_box_new0(Site);

	*site = (Site){ .kind = kind,
			.group = g_strdup(group),
			.name = g_strdup(name),
			.symbol = g_strdup(symbol),
			.file = file ? probed_file_ref(file) : NULL };
	return site;
}

Site *site_ref(Site *site)
{
	return g_atomic_rc_box_acquire(site);
}

static void clear_site(void *data)
{
	Site *site = data;

	g_free(site->group);
	g_free(site->name);
	g_free(site->symbol);
	g_free(site->arguments);
	g_clear_pointer(&site->exits, g_array_unref);
	g_free(site->refusal);
	g_free(site->caveat);
	g_clear_pointer(&site->file, probed_file_unref);
}

void site_unref(Site *site)
{
	g_atomic_rc_box_release_full(site, clear_site);
}

GPtrArray *site_array_create(void)
{
	return g_ptr_array_new_with_free_func((GDestroyNotify)site_unref);
}

static int compare_sites(const void *a, const void *b)
{
	const Site *left = *(Site *const *)a, *right = *(Site *const *)b;

	return (left->kind == SITE_KERNEL ? 0 : g_strcmp0(left->group, right->group))
		       ?: g_strcmp0(left->name, right->name);
}

GPtrArray *site_array_sort(GPtrArray *sites)
{
	g_ptr_array_sort(sites, compare_sites);
	return sites;
}

char *site_describe(const Site *site, gboolean at_return)
{
	const char *ret = at_return ? "ret" : "";

	switch (site->kind) {
	case SITE_TRACEPOINT:
		return g_strdup_printf("tracepoint:%s:%s", site->group, site->name);
	case SITE_KERNEL:
		return g_strdup_printf("k%sprobe:%s", ret, site->name);
	case SITE_USER:
		return g_strdup_printf("u%sprobe:%s:%s", ret, site->file->path, site->name);
	default:
		return g_strdup_printf("usdt:%s:%s:%s", site->file->path, site->group, site->name);
	}
}
