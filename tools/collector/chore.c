// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/chore.h"

#include "daemon/capture/clock.h"
#include "lib/error.h"

struct chore {
	Collector *collector;
	const char *name;
	guint64 pause_ns;
	chore_work work;
	GAsyncQueue *stop;
	GThread *thread;
};

static void *repeat(void *data)
{
	Chore *chore = data;
	gboolean was_failing = FALSE;

	do {
		g_autoptr(GError) error = NULL;
		gboolean fails = !chore->work(chore->collector, &error);

		if (fails && !was_failing)
			notice("%s failed, and will be tried again: %s", chore->name, error->message);
		was_failing = fails;
	} while (!g_async_queue_timeout_pop(chore->stop, chore->pause_ns / NS_PER_US));
	return NULL;
}

void chore_start(Collector *collector, const char *name, guint64 pause_ns, chore_work work)
{
	Chore *chore = g_new(Chore, 1);

	*chore = (Chore){ collector, name, pause_ns, work, g_async_queue_new(), NULL };
	chore->thread = g_thread_new("kstrobe-chore", repeat, chore);
	g_ptr_array_add(collector->chores, chore);
}

void chore_destroy(Chore *chore)
{
	g_async_queue_push(chore->stop, chore);
	g_thread_join(chore->thread);
	g_async_queue_unref(chore->stop);
	g_free(chore);
}
