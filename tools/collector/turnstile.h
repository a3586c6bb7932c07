/* SPDX-License-Identifier: GPL-2.0 */
/* Lets only so many threads at once do work that takes much memory. The others wait. */
#pragma once

#include <glib.h>

typedef GAsyncQueue Turnstile;
typedef GAsyncQueue Turn;

Turnstile *turnstile_create(guint turns);

/* The turn lasts until it is ended, which g_autoptr does. */
Turn *turnstile_enter(Turnstile *turnstile);
void turn_end(Turn *turn);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Turn, turn_end)
