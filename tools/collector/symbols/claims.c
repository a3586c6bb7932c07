// SPDX-License-Identifier: GPL-2.0
/*
 * A store cannot compare and swap. So a claim is written and read back, and two collectors that claim a file in the
 * same moment may seldom both win. Within one collector, a table of the claims that it knows of decides.
 */
#include "tools/collector/symbols/claims.h"

#define RECORD_CLAIM "symbol_claim"
/* Past this many, all are dropped, and the store is asked again. */
#define MAX_KNOWN 65536

struct claim {
	gint64 lapses_ms;
	guint64 nonce;
};

struct claims {
	Store *store;
	gint64 lapse_ms;
	GMutex lock;	   /* guards the table */
	GHashTable *known; /* by file id, when it lapses */
};

Claims *claims_create(Store *store, gint64 lapse_ms)
{
	Claims *claims = g_new(Claims, 1);

	*claims = (Claims){ .store = store,
			    .lapse_ms = lapse_ms,
			    .known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free) };
	g_mutex_init(&claims->lock);
	return claims;
}

void claims_destroy(Claims *claims)
{
	g_hash_table_unref(claims->known);
	g_mutex_clear(&claims->lock);
	g_free(claims);
}

/* Without @overrules, it is FALSE, and changes nothing, while a known claim lasts. */
static gboolean note(Claims *claims, const char *file_id, gint64 lapses_ms, gboolean overrules)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&claims->lock);
	const gint64 *known_ms = g_hash_table_lookup(claims->known, file_id);

	if (!overrules && known_ms && store_now_ms() < *known_ms)
		return FALSE;
	if (g_hash_table_size(claims->known) >= MAX_KNOWN)
		g_hash_table_remove_all(claims->known);
	g_hash_table_insert(claims->known, g_strdup(file_id), g_memdup2(&lapses_ms, sizeof(lapses_ms)));
	return TRUE;
}

/* It is zeros if there is none. */
static gboolean read_claim(Claims *claims, const char *file_id, struct claim *claim, GError **error)
{
	g_autoptr(GBytes) value = NULL;

	*claim = (struct claim){};
	if (!store_get_record(claims->store, RECORD_CLAIM, file_id, &value, error))
		return FALSE;
	if (value && g_bytes_get_size(value) == sizeof(*claim))
		memcpy(claim, g_bytes_get_data(value, NULL), sizeof(*claim));
	return TRUE;
}

static gboolean contend(Claims *claims, const char *file_id, const struct claim *own, struct claim *winner,
			GError **error)
{
	g_autoptr(GBytes) value = g_bytes_new(own, sizeof(*own));

	if (!read_claim(claims, file_id, winner, error))
		return FALSE;
	return winner->lapses_ms ||
	       (claims->store->put_record(claims->store, RECORD_CLAIM, file_id, value, own->lapses_ms, error) &&
		read_claim(claims, file_id, winner, error));
}

gboolean claims_make(Claims *claims, const char *file_id, gboolean *is_new, GError **error)
{
	struct claim own = { store_now_ms() + claims->lapse_ms, (guint64)g_random_int() << 32 | g_random_int() | 1 };
	struct claim winner;
	gboolean is_settled;

	*is_new = FALSE;
	if (!note(claims, file_id, own.lapses_ms, FALSE))
		return TRUE;
	is_settled = contend(claims, file_id, &own, &winner, error);
	note(claims, file_id, winner.lapses_ms, TRUE);
	*is_new = winner.nonce == own.nonce;
	return is_settled;
}

gboolean claims_find(Claims *claims, const char *file_id, gboolean *is_there, GError **error)
{
	struct claim claim;
	gboolean is_read = read_claim(claims, file_id, &claim, error);

	*is_there = claim.lapses_ms != 0;
	return is_read;
}
