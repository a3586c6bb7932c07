// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/symbols/indexes.h"

#include "tools/collector/symbols/blobs.h"
#include "tools/server/turnstile.h"

#define MAX_LOADS	4
#define LOADING_WAIT_US (30 * G_TIME_SPAN_SECOND)

struct held_index {
	struct blob blob;
	SymbolIndex *index;
	GList use;
};

struct indexes {
	Store *store;
	guint64 max_bytes;
	Turnstile *loading; /* a fleet asks about a new binary all at once */

	GMutex lock;	  /* guards the rest */
	GHashTable *held; /* by digest */
	GQueue uses;	  /* the latest first */
	guint64 bytes;
};

static void destroy_held(void *data)
{
	symbol_index_unref(((struct held_index *)data)->index);
	g_free(data);
}

Indexes *indexes_create(Store *store, guint64 max_bytes)
{
	Indexes *indexes = g_new(Indexes, 1);

	*indexes = (Indexes){ .store = store,
			      .max_bytes = max_bytes,
			      .loading = turnstile_create(MAX_LOADS),
			      .held = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, destroy_held) };
	g_mutex_init(&indexes->lock);
	return indexes;
}

void indexes_destroy(Indexes *indexes)
{
	turnstile_destroy(indexes->loading);
	g_hash_table_unref(indexes->held);
	g_mutex_clear(&indexes->lock);
	g_free(indexes);
}

static SymbolIndex *recall(Indexes *indexes, struct blob blob)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&indexes->lock);
	struct held_index *held = g_hash_table_lookup(indexes->held, &blob.digest);

	if (!held)
		return NULL;
	g_queue_unlink(&indexes->uses, &held->use);
	g_queue_push_head_link(&indexes->uses, &held->use);
	return symbol_index_ref(held->index);
}

static void hold(Indexes *indexes, struct blob blob, SymbolIndex *index)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&indexes->lock);
	struct held_index *held = g_new(struct held_index, 1);

	indexes->bytes += blob.bytes;
	while (indexes->bytes > indexes->max_bytes && indexes->uses.length) {
		const struct held_index *oldest = g_queue_pop_tail_link(&indexes->uses)->data;

		indexes->bytes -= oldest->blob.bytes;
		g_hash_table_remove(indexes->held, &oldest->blob.digest);
	}
	*held = (struct held_index){ blob, symbol_index_ref(index), { .data = held } };
	g_hash_table_insert(indexes->held, &held->blob.digest, held);
	g_queue_push_head_link(&indexes->uses, &held->use);
}

static gboolean load(Indexes *indexes, struct blob blob, SymbolIndex **index, GError **error)
{
	g_autofree char *key = g_strdup_printf("%" G_GUINT64_FORMAT, blob.digest);
	g_autoptr(Turn) turn = turnstile_enter_alone(indexes->loading, key, LOADING_WAIT_US, error);
	g_autoptr(GBytes) bytes = NULL;

	*index = turn ? recall(indexes, blob) : NULL;
	if (!turn || *index)
		return turn != NULL;
	if (!blob_get(indexes->store, blob, &bytes, error))
		return FALSE;
	*index = bytes ? symbol_index_from_bytes(bytes) : NULL;
	if (*index)
		hold(indexes, blob, *index);
	return TRUE;
}

gboolean indexes_get(Indexes *indexes, struct blob blob, SymbolIndex **index, GError **error)
{
	*index = recall(indexes, blob);
	return *index || load(indexes, blob, index, error);
}
