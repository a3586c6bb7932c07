// SPDX-License-Identifier: GPL-2.0
#include "daemon/policy/runs.h"

#include <malloc.h>

#include "daemon/capture/pmu.h"
#include "lib/error.h"

static void tell_listener(Run *run, enum run_event event, GBytes *encoded)
{
	if (run->listener)
		run->listener(run->listener_data, run, event, encoded);
}

static void note_stop(Runs *runs, Run *run)
{
	struct pipeline_totals totals = run_totals(run);

	run->ticket.state = TICKET_ENDED;
	runs->past.samples += totals.samples;
	runs->past.lost += totals.lost;
	runs->past.throttled += totals.throttled;
	runs->past.cost_ns += totals.cost_ns;
}

static void on_news(void *data, const struct news *news)
{
	Runs *runs = data;

	news->run->batch_samples += news->samples;
	if (news->event == RUN_STOPPED)
		note_stop(runs, news->run);
	runs->handler(runs->handler_data, news);
	tell_listener(news->run, news->event, news->encoded);

	if (news->event == RUN_STOPPED)
		runs_plan(runs);
	if (news->event == RUN_FINISHED) {
		g_ptr_array_remove(runs->all, news->run);
		malloc_trim(0);
	}
}

Runs *runs_create(Config *config, news_handler handler, void *data, GError **error)
{
	Runs *runs = g_new(Runs, 1);

	*runs = (Runs){ .config = config_ref(config),
			.outlets = outlets_create(config, on_news, runs, error),
			.all = g_ptr_array_new_with_free_func((GDestroyNotify)run_destroy),
			.counters = pmu_count_counters(),
			.handler = handler,
			.handler_data = data };
	if (!runs->outlets)
		g_clear_pointer(&runs, runs_destroy);
	return runs;
}

void runs_configure(Runs *runs, Config *config)
{
	config_unref(runs->config);
	runs->config = config_ref(config);
	outlets_configure(runs->outlets, config);
}

void runs_close(Runs *runs)
{
	runs->is_closing = TRUE;
	for (guint i = 0; i < runs->all->len; i++)
		runs_cancel(runs, runs->all->pdata[i], "kstrobed is stopping");
	while (runs->all->len)
		g_main_context_iteration(NULL, TRUE);
}

void runs_destroy(Runs *runs)
{
	g_clear_pointer(&runs->outlets, outlets_destroy);
	g_ptr_array_unref(runs->all);
	config_unref(runs->config);
	g_free(runs);
}

struct cost runs_cost(Runs *runs)
{
	guint64 module_cpu_ns = runs->past.cost_ns, buffer_bytes = 0;

	for (guint i = 0; i < runs->all->len; i++) {
		Run *run = runs->all->pdata[i];

		if (run->ticket.state == TICKET_RUNNING || run->ticket.state == TICKET_STOPPING) {
			module_cpu_ns += run_totals(run).cost_ns;
			buffer_bytes += run->ticket.needs.memory_bytes;
		}
	}
	return cost_measure(module_cpu_ns, buffer_bytes);
}

guint64 runs_counters(const Runs *runs)
{
	return run_most_needs(runs->config, runs->counters).counters;
}

static struct queue_limits limits_of(Runs *runs)
{
	struct needs most = run_most_needs(runs->config, runs->counters);
	guint64 own_bytes = runs_cost(runs).own_bytes;

	most.memory_bytes -= MIN(own_bytes, most.memory_bytes);
	return (struct queue_limits){ most, runs->config->budget.queue, runs->guard.overload };
}

Run *runs_submit(Runs *runs, const struct order *order, GError **error)
{
	g_autoptr(Run) run = run_create(order, runs->config, runs->counters, error);
	struct queue_limits limits;

	if (!run)
		return NULL;
	limits = limits_of(runs);
	if (!(runs->is_closing ? error_failed(error, "kstrobed is stopping")
			       : queue_admits(runs->all, &limits, &run->ticket, error))) {
		runs->refused++;
		return NULL;
	}
	g_ptr_array_add(runs->all, run);
	return g_steal_pointer(&run);
}

void runs_cancel(Runs *runs, Run *run, const char *why)
{
	if (run->ticket.state == TICKET_WAITING) {
		run->ticket.state = TICKET_ENDED;
		run->ticket.why = why;
		outlets_drop_run(runs->outlets, run);
	} else if (run->ticket.state == TICKET_RUNNING) {
		run->ticket.state = TICKET_STOPPING;
		run->ticket.why = why;
		run_stop(run);
	}
}

static gboolean has_waiting(const Runs *runs)
{
	for (guint i = 0; i < runs->all->len; i++)
		if (((const Run *)runs->all->pdata[i])->ticket.state == TICKET_WAITING)
			return TRUE;
	return FALSE;
}

void runs_plan(Runs *runs)
{
	struct queue_limits limits;

	if (!has_waiting(runs))
		return;
	limits = limits_of(runs);
	queue_plan(runs->all, &limits);

	for (guint i = 0; i < runs->all->len; i++) {
		Run *run = runs->all->pdata[i];

		if (run->ticket.state == TICKET_WAITING && run->ticket.why != run->told_why) {
			run->told_why = run->ticket.why;
			tell_listener(run, RUN_WAITS, NULL);
		}
		if (!run->thread && (run->ticket.state == TICKET_RUNNING || run->ticket.state == TICKET_STOPPING))
			outlets_start_run(runs->outlets, run);
		if (run->ticket.state == TICKET_STOPPING)
			run_stop(run);
	}
}

guint64 runs_guard(Runs *runs, guint64 now_ns)
{
	gboolean is_due = now_ns >= runs->guard.since_ns + runs->config->budget.window_ns || !runs->guard.since_ns;
	Run *least = is_due && cost_guard_check(&runs->guard, runs->config, runs_cost(runs), now_ns)
			     ? (Run *)queue_least_important(runs->all)
			     : NULL;

	if (least) {
		notice("%s, so %s is stopped", runs->guard.overload, least->provenance.name);
		runs_cancel(runs, least, runs->guard.overload);
		runs->shed++;
	}
	return runs->guard.since_ns + runs->config->budget.window_ns;
}
