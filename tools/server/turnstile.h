/* SPDX-License-Identifier: GPL-2.0 */
/* Lets only so many threads at once do work that takes much memory. The others wait. */
#pragma once

#include <glib.h>

typedef struct turnstile Turnstile;
typedef struct turn Turn;

Turnstile *turnstile_create(guint turns);
void turnstile_destroy(Turnstile *turnstile);

/* The turn lasts until it is ended, which g_autoptr does. */
Turn *turnstile_enter(Turnstile *turnstile);

/* The same, but it also waits while another thread does the work called @key, and fails after @patience_us. */
Turn *turnstile_enter_alone(Turnstile *turnstile, const char *key, gint64 patience_us, GError **error);

void turn_end(Turn *turn);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Turn, turn_end)
