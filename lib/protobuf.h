/* SPDX-License-Identifier: GPL-2.0 */
/* What our use of protobuf-c adds to it: messages whose parts are freed together, bounded unpacking, and varints. */
#pragma once

#include <glib.h>
#include <protobuf-c/protobuf-c.h>

#define VARINT_MAX_BYTES 10

/* A small message can unpack to a huge one. This much memory is the most that one may take. */
#define PROTOBUF_MAX_UNPACKED_BYTES ((gsize)2 << 30)

/* Owns the memory of a message. */
typedef struct message_pool MessagePool;

MessagePool *message_pool_create(void);
void message_pool_destroy(MessagePool *pool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MessagePool, message_pool_destroy)

/* Zeroed memory. */
void *message_pool_array(MessagePool *pool, gsize count, gsize size);

/* Gives a repeated field @count zeroed elements. */
#define MESSAGE_ALLOCATE(pool, message, field, count) \
	((message)->field = message_pool_array(pool, (message)->n_##field = (count), sizeof(typeof(*(message)->field))))

/* A copy in which what is not UTF-8 is replaced. NULL gives an empty one. */
char *message_pool_text(MessagePool *pool, const char *any);

/* An empty message. */
void *message_pool_message(MessagePool *pool, const ProtobufCMessageDescriptor *descriptor);

void *message_pool_unpack(MessagePool *pool, const ProtobufCMessageDescriptor *descriptor, const guint8 *data,
			  gsize size, GError **error);
void *message_pool_unpack_bytes(MessagePool *pool, const ProtobufCMessageDescriptor *descriptor, GBytes *bytes,
				GError **error);

/* Both return the varint's length. varint_read() returns 0 if @data does not begin with a whole one. */
gsize varint_write(guint8 *data, guint64 value);
gsize varint_read(const guint8 *data, gsize size, guint64 *value);

GBytes *message_pack(const ProtobufCMessage *message);

/* The message after its length as a varint. */
GBytes *message_pack_delimited(const ProtobufCMessage *message);
