// SPDX-License-Identifier: GPL-2.0
#include "daemon/sinks/push/protocol.h"

static void destroy_parcel(void *data)
{
	struct parcel *parcel = data;

	g_free(parcel->path);
	g_bytes_unref(parcel->body);
	g_free(parcel);
}

GPtrArray *protocol_create_parcels(void)
{
	return g_ptr_array_new_with_free_func(destroy_parcel);
}

void protocol_add_parcel(GPtrArray *parcels, const char *path, GBytes *body)
{
	g_ptr_array_add(parcels, g_memdup2(&(struct parcel){ g_strdup(path), body }, sizeof(struct parcel)));
}
