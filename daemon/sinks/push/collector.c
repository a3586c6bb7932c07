// SPDX-License-Identifier: GPL-2.0
/* kstrobe-collector takes frames as the spool has them, and knows a batch that it has had by its id. */
#include "daemon/sinks/push/protocol.h"
#include "lib/error.h"

/* The collector's limit. It may hang up on more, which would look like an outage. */
#define MAX_BODY_BYTES (16U << 20)

static gboolean pack(const Destination *destination G_GNUC_UNUSED, GBytes *const *frames, guint count,
		     GPtrArray *parcels, GError **error)
{
	g_autoptr(GByteArray) body = g_byte_array_new();

	for (guint i = 0; i < count; i++) {
		if (body->len + g_bytes_get_size(frames[i]) > MAX_BODY_BYTES)
			return error_failed(error, "it is larger than the limit of %u MiB", MAX_BODY_BYTES >> 20);
		g_byte_array_append(body, g_bytes_get_data(frames[i], NULL), g_bytes_get_size(frames[i]));
	}
	protocol_add_parcel(parcels, "/v1/batches", g_byte_array_free_to_bytes(g_steal_pointer(&body)));
	return TRUE;
}

const struct protocol protocol_collector = {
	.name = "collector",
	.headers = (const char *const[]){ "Content-Type: application/zstd", NULL },
	.max_batches = 256,
	.takes_all_runs = TRUE,
	.refusals = { 400, 413, 422 },
	.pack = pack,
};
