// SPDX-License-Identifier: GPL-2.0
#include "daemon/policy/gauge.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

/* A figure of each cgroup or process, by where it was read. */
static void note(GHashTable *totals, const char *where, guint64 figure)
{
	g_hash_table_insert(totals, g_strdup(where), GSIZE_TO_POINTER(figure));
}

/* The number after the first @key in the file. */
static gboolean note_from_file(GHashTable *totals, const char *folder, const char *name, const char *key, guint64 unit)
{
	g_autofree char *path = g_build_filename(folder, name, NULL), *text = NULL;
	const char *found = g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, key) : NULL;

	if (found)
		note(totals, path, g_ascii_strtoull(found + strlen(key), NULL, 10) * unit);
	return found != NULL;
}

static void note_process(GHashTable *totals, const struct trigger *trigger, pid_t pid)
{
	g_autofree char *folder = g_strdup_printf("/proc/%d", pid);
	struct timespec used;
	clockid_t clock;

	if (trigger->kind == TRIGGER_START)
		note(totals, folder, 1);
	else if (trigger->kind == TRIGGER_MEMORY)
		note_from_file(totals, folder, "statm", " ", getpagesize());
	else if (!clock_getcpuclockid(pid, &clock) && !clock_gettime(clock, &used))
		note(totals, folder, used.tv_sec * NS_PER_SECOND + used.tv_nsec);
}

static const char *note_pressure(GHashTable *totals, const struct trigger *trigger, const Census *census,
				 char **cgroups)
{
	g_autofree char *name = g_strconcat(trigger->resource, ".pressure", NULL),
			*of_host = census_pressure_folder(census);

	/* Executables have no figures of their own, so theirs are the host's. */
	if (!trigger->recipe.service || trigger->recipe.service->executables)
		note_from_file(totals, of_host, trigger->resource, "total=", NS_PER_US);
	else if (!*cgroups)
		return NULL;
	for (; *cgroups; cgroups++)
		note_from_file(totals, *cgroups, name, "total=", NS_PER_US);
	return g_hash_table_size(totals) ? NULL : "the kernel has no pressure figures; boot with psi=1";
}

/* A cgroup knows of the processes that have ended, too. It has no memory figure unless that controller is on. */
static const char *note_all(GHashTable *totals, const struct trigger *trigger, Census *census)
{
	const struct service *service = trigger->recipe.service;
	gboolean by_cgroup = service && !service->executables && trigger->kind != TRIGGER_START;
	g_auto(GStrv) cgroups = by_cgroup ? census_find_cgroups(census, service) : g_new0(char *, 1);
	g_autoptr(GArray) pids = NULL;

	if (trigger->kind == TRIGGER_PRESSURE)
		return note_pressure(totals, trigger, census, cgroups);
	for (char **cgroup = cgroups; *cgroup; cgroup++)
		by_cgroup &= trigger->kind == TRIGGER_CPU
				     ? note_from_file(totals, *cgroup, "cpu.stat", "usage_usec ", NS_PER_US)
				     : note_from_file(totals, *cgroup, "memory.current", "", 1);
	if (by_cgroup)
		return NULL;

	g_hash_table_remove_all(totals);
	pids = census_find_processes(census, service);
	for (guint i = 0; i < pids->len; i++)
		note_process(totals, trigger, g_array_index(pids, pid_t, i));
	return NULL;
}

static double work_out(const Gauge *gauge, const struct trigger *trigger, GHashTable *totals, guint64 now_ns)
{
	GHashTableIter iterator;
	void *where, *figure, *before;
	double value = 0;

	g_hash_table_iter_init(&iterator, totals);
	while (g_hash_table_iter_next(&iterator, &where, &figure)) {
		gboolean is_known = g_hash_table_lookup_extended(gauge->totals, where, NULL, &before);
		double change =
			is_known ? MAX((double)GPOINTER_TO_SIZE(figure) - (double)GPOINTER_TO_SIZE(before), 0) : 0;
		double share_ppm = change * 1e6 / (double)MAX(now_ns - gauge->read_ns, 1);

		if (trigger->kind == TRIGGER_MEMORY)
			value += (double)GPOINTER_TO_SIZE(figure);
		else if (trigger->kind == TRIGGER_START)
			value += !is_known;
		else
			value = trigger->kind == TRIGGER_CPU ? value + share_ppm : MAX(value, share_ppm);
	}
	return value;
}

gboolean gauge_fires(Gauge *gauge, const struct trigger *trigger, double value, guint64 now_ns)
{
	gauge->value = value;
	gauge->above_since_ns = value > (double)trigger->threshold ? gauge->above_since_ns ?: gauge->read_ns : 0;
	gauge->read_ns = now_ns;
	if (!gauge->above_since_ns || now_ns - gauge->above_since_ns < trigger->hold_ns ||
	    now_ns < gauge->quiet_until_ns)
		return FALSE;

	gauge->quiet_until_ns = now_ns + trigger->recipe.duration_ns + trigger->cool_down_ns;
	gauge->firings++;
	return TRUE;
}

gboolean gauge_read(Gauge *gauge, const struct trigger *trigger, Census *census, guint64 now_ns)
{
	GHashTable *totals = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	gboolean fires;

	gauge->problem = note_all(totals, trigger, census);
	fires = gauge->totals && gauge_fires(gauge, trigger, work_out(gauge, trigger, totals, now_ns), now_ns);
	g_clear_pointer(&gauge->totals, g_hash_table_unref);
	gauge->totals = totals;
	gauge->read_ns = now_ns;
	return fires;
}

Gauge *gauge_create(void)
{
	return g_new0(Gauge, 1);
}

void gauge_destroy(Gauge *gauge)
{
	g_clear_pointer(&gauge->totals, g_hash_table_unref);
	g_free(gauge);
}
