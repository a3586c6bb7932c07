// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/turnstile.h"

Turnstile *turnstile_create(guint turns)
{
	Turnstile *turnstile = g_async_queue_new();

	while (turns--)
		turn_end(turnstile);
	return turnstile;
}

Turn *turnstile_enter(Turnstile *turnstile)
{
	return g_async_queue_pop(turnstile);
}

void turn_end(Turn *turn)
{
	g_async_queue_push(turn, turn);
}
