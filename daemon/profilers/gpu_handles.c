// SPDX-License-Identifier: GPL-2.0
#include "daemon/profilers/gpu_handles.h"

#include <string.h>

#include "daemon/maps/procfs.h"

struct gpu_handles {
	GHashTable *processes; /* by pid, a table of struct gpu_meaning by handle */
	guint count;
};

GpuHandles *gpu_handles_create(void)
{
	GpuHandles *handles = g_new(GpuHandles, 1);

	*handles = (GpuHandles){ g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref), 0 };
	return handles;
}

void gpu_handles_destroy(GpuHandles *handles)
{
	g_hash_table_unref(handles->processes);
	g_free(handles);
}

const struct gpu_meaning *gpu_handles_find(const GpuHandles *handles, guint32 pid, guint64 handle)
{
	GHashTable *meanings = g_hash_table_lookup(handles->processes, GUINT_TO_POINTER(pid));

	return meanings ? g_hash_table_lookup(meanings, GSIZE_TO_POINTER(handle)) : NULL;
}

static GHashTable *meanings_of(const GpuHandles *handles, void *pid)
{
	return g_hash_table_lookup(handles->processes, pid);
}

static int by_falling_count(const void *a, const void *b, void *handles)
{
	return (int)g_hash_table_size(meanings_of(handles, (void *)b)) -
	       (int)g_hash_table_size(meanings_of(handles, (void *)a));
}

static void forget(GpuHandles *handles, void *pid)
{
	handles->count -= g_hash_table_size(meanings_of(handles, pid));
	g_hash_table_remove(handles->processes, pid);
}

/* A quarter at least, so that it is seldom done. */
static void make_room(GpuHandles *handles)
{
	g_autoptr(GList) all = g_hash_table_get_keys(handles->processes);
	g_autoptr(GList) living = NULL;

	for (const GList *pid = all; pid; pid = pid->next)
		if (procfs_has_ended(GPOINTER_TO_INT(pid->data)))
			forget(handles, pid->data);

	living = g_list_sort_with_data(g_hash_table_get_keys(handles->processes), by_falling_count, handles);
	for (const GList *pid = living; pid && handles->count > GPU_MAX_HANDLES / 4 * 3; pid = pid->next)
		forget(handles, pid->data);
}

void gpu_handles_add(GpuHandles *handles, guint32 pid, guint64 handle, const char *name, guint64 other)
{
	const struct gpu_meaning *known = *name ? NULL : gpu_handles_find(handles, pid, other);
	gsize name_bytes = strlen(known ? known->name : name) + 1;
	struct gpu_meaning *meaning = g_malloc(sizeof(*meaning) + name_bytes);

	meaning->host_function = known ? known->host_function : other;
	memcpy(meaning->name, known ? known->name : name, name_bytes);

	if (handles->count == GPU_MAX_HANDLES)
		make_room(handles);
	if (!meanings_of(handles, GUINT_TO_POINTER(pid)))
		g_hash_table_insert(handles->processes, GUINT_TO_POINTER(pid),
				    g_hash_table_new_full(NULL, NULL, NULL, g_free));
	handles->count +=
		g_hash_table_insert(meanings_of(handles, GUINT_TO_POINTER(pid)), GSIZE_TO_POINTER(handle), meaning);
}
