// SPDX-License-Identifier: GPL-2.0
#include "tools/server/turnstile.h"

#include "lib/error.h"

struct turnstile {
	GMutex lock; /* guards the rest */
	GCond has_room;
	guint free_turns;
	GHashTable *keys; /* of the turns that have one */
};

struct turn {
	Turnstile *turnstile;
	char *key; /* or NULL */
};

Turnstile *turnstile_create(guint turns)
{
	Turnstile *turnstile = g_new(Turnstile, 1);

	*turnstile = (Turnstile){ .free_turns = turns, .keys = g_hash_table_new(g_str_hash, g_str_equal) };
	g_mutex_init(&turnstile->lock);
	g_cond_init(&turnstile->has_room);
	return turnstile;
}

void turnstile_destroy(Turnstile *turnstile)
{
	g_hash_table_unref(turnstile->keys);
	g_cond_clear(&turnstile->has_room);
	g_mutex_clear(&turnstile->lock);
	g_free(turnstile);
}

/* With the lock held. */
static Turn *begin_turn(Turnstile *turnstile, const char *key)
{
	Turn turn = { turnstile, g_strdup(key) };

	turnstile->free_turns--;
	if (key)
		g_hash_table_add(turnstile->keys, turn.key);
	return g_memdup2(&turn, sizeof(turn));
}

Turn *turnstile_enter(Turnstile *turnstile)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&turnstile->lock);

	while (!turnstile->free_turns)
		g_cond_wait(&turnstile->has_room, &turnstile->lock);
	return begin_turn(turnstile, NULL);
}

Turn *turnstile_enter_alone(Turnstile *turnstile, const char *key, gint64 patience_us, GError **error)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&turnstile->lock);
	gint64 deadline_us = g_get_monotonic_time() + patience_us;

	while (!turnstile->free_turns || g_hash_table_contains(turnstile->keys, key)) {
		if (!g_cond_wait_until(&turnstile->has_room, &turnstile->lock, deadline_us)) {
			error_failed(error, "the server is busy; try again");
			return NULL;
		}
	}
	return begin_turn(turnstile, key);
}

/* A turnstile's turns all have keys, or none has. Without them any waiter can go on, so one is enough to wake. */
void turn_end(Turn *turn)
{
	Turnstile *turnstile = turn->turnstile;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&turnstile->lock);

	turnstile->free_turns++;
	if (turn->key) {
		g_hash_table_remove(turnstile->keys, turn->key);
		g_cond_broadcast(&turnstile->has_room);
	} else {
		g_cond_signal(&turnstile->has_room);
	}
	g_free(turn->key);
	g_free(turn);
}
