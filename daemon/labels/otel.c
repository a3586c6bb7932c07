// SPDX-License-Identifier: GPL-2.0
#include "daemon/labels/otel.h"

#include <string.h>
#include <sys/uio.h>

#include "daemon/maps/procfs.h"
#include "lib/protobuf.h"
#include "otel/process_context.pb-c.h"
#include "uapi/kstrobe.h"

#define SIGNATURE	  "OTEL_CTX"
#define CONTEXT_VERSION	  2
#define KEY_MAP		  "threadlocal.attribute_key_map"
#define MAX_PAYLOAD_BYTES (256 << 10)

#define TRACE_ID_BYTES	    16
#define SPAN_ID_BYTES	    8
#define RECORD_HEADER_BYTES 28

struct context_header {
	char signature[8];
	guint32 version, payload_bytes;
	guint64 published_ns; /* 0 while it changes */
	guint64 payload;
};

void otel_keys_destroy(OtelKeys *keys)
{
	for (gsize i = 0; i < G_N_ELEMENTS(keys->names); i++)
		g_free(keys->names[i]);
	g_free(keys);
}

static gboolean read_memory(pid_t tid, guint64 address, void *to, gsize size)
{
	struct iovec ours = { to, size }, theirs = { GSIZE_TO_POINTER(address), size };

	return process_vm_readv(tid, &ours, 1, &theirs, 1, 0) == (ssize_t)size;
}

static gboolean read_header(pid_t tid, guint64 address, struct context_header *header)
{
	return read_memory(tid, address, header, sizeof(*header)) &&
	       !memcmp(header->signature, SIGNATURE, sizeof(header->signature)) && header->version == CONTEXT_VERSION;
}

static guint64 find_context(pid_t tid)
{
	g_autofree char *maps = procfs_read(tid, "maps", NULL);
	struct context_header header;

	/* "[anon:", "[anon_shmem:" and "/memfd:" all end alike. */
	for (const char *name = maps; name && (name = strstr(name, ":" SIGNATURE)); name = strchr(name, '\n')) {
		const char *line_break = memrchr(maps, '\n', name - maps);
		guint64 address = g_ascii_strtoull(line_break ?: maps, NULL, 16);

		if (read_header(tid, address, &header))
			return address;
	}
	return 0;
}

void otel_keys_add(OtelKeys *keys, const guint8 *payload, gsize size)
{
	g_autoptr(MessagePool) pool = message_pool_create();
	const Otel__ProcessContext *context =
		message_pool_unpack(pool, &otel__process_context__descriptor, payload, size, NULL);

	for (gsize i = 0; context && i < context->n_attributes; i++) {
		const Otel__Attribute *attribute = context->attributes[i];
		const Otel__TextList *list = attribute->value ? attribute->value->list : NULL;

		if (!list || !g_str_equal(attribute->key, KEY_MAP))
			continue;
		for (gsize key = 0; key < MIN(list->n_values, G_N_ELEMENTS(keys->names)); key++)
			if (!keys->names[key])
				g_atomic_pointer_set(&keys->names[key],
						     g_strndup(list->values[key]->text, KSTROBE_MAX_LABEL_KEY_BYTES));
	}
}

void otel_keys_read(OtelKeys *keys, pid_t tid)
{
	struct context_header before, after;
	g_autofree guint8 *payload = NULL;

	keys->context = keys->context ?: find_context(tid);
	if (!read_header(tid, keys->context, &before)) {
		keys->context = 0;
		return;
	}
	if (!before.published_ns || before.published_ns == keys->published_ns ||
	    before.payload_bytes > MAX_PAYLOAD_BYTES)
		return;

	payload = g_malloc(before.payload_bytes);
	if (read_memory(tid, before.payload, payload, before.payload_bytes) &&
	    read_header(tid, keys->context, &after) && !memcmp(&before, &after, sizeof(after))) {
		keys->published_ns = before.published_ns;
		otel_keys_add(keys, payload, before.payload_bytes);
	}
}

static void give_id(const char *key, const guint8 *id, gsize size, otel_handler handler, void *data)
{
	char text[2 * TRACE_ID_BYTES + 1];

	for (gsize i = 0; i < size; i++)
		g_snprintf(text + 2 * i, 3, "%02x", id[i]);
	if (text[strspn(text, "0")])
		handler(data, key, text, 2 * size);
}

void otel_decode_record(const guint8 *record, gsize size, const OtelKeys *keys, otel_handler handler, void *data)
{
	/* Of one key, the last counts. */
	const guint8 *entries[G_N_ELEMENTS(keys->names)] = {};

	if (size < RECORD_HEADER_BYTES)
		return;
	give_id("trace_id", record, TRACE_ID_BYTES, handler, data);
	give_id("span_id", record + TRACE_ID_BYTES, SPAN_ID_BYTES, handler, data);

	for (gsize at = RECORD_HEADER_BYTES; at + 2 <= size && at + 2 + record[at + 1] <= size;
	     at += 2 + record[at + 1])
		entries[record[at]] = record + at;
	for (gsize key = 0; keys && key < G_N_ELEMENTS(entries); key++) {
		const char *name = g_atomic_pointer_get(&keys->names[key]);

		if (name && entries[key])
			handler(data, name, entries[key] + 2, entries[key][1]);
	}
}
