// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/symbols/blobs.h"

#include <sys/mman.h>
#include <unistd.h>
#include <xxhash.h>
#include <zstd.h>

#include "daemon/sinks/append.h"
#include "daemon/symbolize/index_format.h"
#include "lib/batch.h"

#define RECORD_PART "symbol_part"
#define PART_BYTES  ((gsize)4 << 20)

static char *key_of(struct blob blob, gsize at)
{
	return g_strdup_printf("%016" G_GINT64_MODIFIER "x/%04zu", blob.digest, at / PART_BYTES);
}

struct blob blob_of(const struct identity *identity, GBytes *bytes)
{
	gsize size;
	const void *data = g_bytes_get_data(bytes, &size);

	return (struct blob){
		XXH3_64bits_withSeed(data, size, XXH3_64bits(identity->file_id, strlen(identity->file_id))), size
	};
}

gboolean blob_put(Store *store, struct blob blob, GBytes *bytes, GError **error)
{
	for (gsize at = 0; at < blob.bytes; at += PART_BYTES) {
		g_autoptr(GBytes) part = g_bytes_new_from_bytes(bytes, at, MIN(PART_BYTES, blob.bytes - at));
		g_autoptr(GBytes) frame = batch_compress(part);
		g_autofree char *key = key_of(blob, at);

		if (!store->put_record(store, RECORD_PART, key, frame, 0, error))
			return FALSE;
	}
	return TRUE;
}

gboolean blob_delete(Store *store, struct blob blob, GError **error)
{
	for (gsize at = 0; at < blob.bytes; at += PART_BYTES) {
		g_autofree char *key = key_of(blob, at);

		if (!store_delete_record(store, RECORD_PART, key, error))
			return FALSE;
	}
	return TRUE;
}

gboolean blob_get(Store *store, struct blob blob, GBytes **bytes, GError **error)
{
	g_autofree guint8 *data = blob.bytes <= INDEX_MAX_BYTES ? g_malloc(blob.bytes) : NULL;

	*bytes = NULL;
	for (gsize at = 0; data && at < blob.bytes; at += PART_BYTES) {
		gsize size = MIN(PART_BYTES, blob.bytes - at);
		g_autofree char *key = key_of(blob, at);
		g_autoptr(GBytes) frame = NULL;

		if (!store_get_record(store, RECORD_PART, key, &frame, error))
			return FALSE;
		if (!frame ||
		    ZSTD_decompress(data + at, size, g_bytes_get_data(frame, NULL), g_bytes_get_size(frame)) != size)
			return TRUE;
	}
	if (data)
		*bytes = g_bytes_new_take(g_steal_pointer(&data), blob.bytes);
	return TRUE;
}

int blob_open(Store *store, struct blob blob, GError **error)
{
	g_autoptr(GBytes) bytes = NULL;
	int fd = blob_get(store, blob, &bytes, error) && bytes ? memfd_create("kstrobe-blob", MFD_CLOEXEC) : -1;

	if (fd < 0 || append_whole(fd, bytes))
		return fd;
	close(fd);
	return -1;
}
