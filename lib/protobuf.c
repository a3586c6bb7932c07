// SPDX-License-Identifier: GPL-2.0
#include "lib/protobuf.h"

#include "lib/error.h"

#define CHUNK_BYTES (16 << 10)

struct message_pool {
	GPtrArray *chunks;
	guint8 *spare;
	gsize spare_bytes;
	gsize unpacked_bytes;
};

MessagePool *message_pool_create(void)
{
	MessagePool *pool = g_new0(MessagePool, 1);

	pool->chunks = g_ptr_array_new_with_free_func(g_free);
	return pool;
}

void message_pool_destroy(MessagePool *pool)
{
	g_ptr_array_unref(pool->chunks);
	g_free(pool);
}

static void *add_chunk(MessagePool *pool, gsize size)
{
	void *chunk = g_malloc(size);

	g_ptr_array_add(pool->chunks, chunk);
	return chunk;
}

static void *allocate(MessagePool *pool, gsize size)
{
	gsize needed = (MAX(size, 1) + 7) & ~(gsize)7;
	void *array;

	if (needed > CHUNK_BYTES / 4)
		return add_chunk(pool, needed);
	if (needed > pool->spare_bytes) {
		pool->spare = add_chunk(pool, CHUNK_BYTES);
		pool->spare_bytes = CHUNK_BYTES;
	}

	array = pool->spare;
	pool->spare += needed;
	pool->spare_bytes -= needed;
	return array;
}

void *message_pool_array(MessagePool *pool, gsize count, gsize size)
{
	return memset(allocate(pool, count * size), 0, count * size);
}

char *message_pool_text(MessagePool *pool, const char *any)
{
	g_autofree char *valid = g_utf8_make_valid(any ?: "", -1);

	return memcpy(message_pool_array(pool, strlen(valid) + 1, 1), valid, strlen(valid));
}

void *message_pool_message(MessagePool *pool, const ProtobufCMessageDescriptor *descriptor)
{
	void *message = message_pool_array(pool, 1, descriptor->sizeof_message);

	protobuf_c_message_init(descriptor, message);
	return message;
}

static void *allocate_within_limit(void *data, size_t size)
{
	MessagePool *pool = data;

	pool->unpacked_bytes += size;
	return pool->unpacked_bytes > PROTOBUF_MAX_UNPACKED_BYTES ? NULL : allocate(pool, size);
}

static void free_with_pool(void *pool G_GNUC_UNUSED, void *pointer G_GNUC_UNUSED)
{
}

void *message_pool_unpack(MessagePool *pool, const ProtobufCMessageDescriptor *descriptor, const guint8 *data,
			  gsize size, GError **error)
{
	ProtobufCAllocator allocator = { allocate_within_limit, free_with_pool, pool };
	void *message = protobuf_c_message_unpack(descriptor, &allocator, size, data);

	if (!message && pool->unpacked_bytes > PROTOBUF_MAX_UNPACKED_BYTES)
		error_failed(error, "it unpacks to more than the limit of %zu GiB", PROTOBUF_MAX_UNPACKED_BYTES >> 30);
	else if (!message)
		error_failed(error, "it is not a whole %s message", descriptor->name);
	return message;
}

void *message_pool_unpack_bytes(MessagePool *pool, const ProtobufCMessageDescriptor *descriptor, GBytes *bytes,
				GError **error)
{
	return message_pool_unpack(pool, descriptor, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), error);
}

gsize varint_write(guint8 *data, guint64 value)
{
	gsize length = 0;

	for (; value >= 0x80; value >>= 7)
		data[length++] = value | 0x80;
	data[length++] = value;
	return length;
}

gsize varint_read(const guint8 *data, gsize size, guint64 *value)
{
	*value = 0;
	for (gsize i = 0; i < MIN(size, VARINT_MAX_BYTES); i++) {
		*value |= (guint64)(data[i] & 0x7f) << (7 * i);
		if (data[i] < 0x80)
			return i + 1;
	}
	return 0;
}

GBytes *message_pack(const ProtobufCMessage *message)
{
	guint8 *data = g_malloc(protobuf_c_message_get_packed_size(message) + 1);

	return g_bytes_new_take(data, protobuf_c_message_pack(message, data));
}

GBytes *message_pack_delimited(const ProtobufCMessage *message)
{
	gsize message_size = protobuf_c_message_get_packed_size(message);
	guint8 *data = g_malloc(VARINT_MAX_BYTES + message_size);
	gsize size = varint_write(data, message_size);

	size += protobuf_c_message_pack(message, data + size);
	return g_bytes_new_take(data, size);
}
