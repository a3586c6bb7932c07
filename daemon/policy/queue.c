// SPDX-License-Identifier: GPL-2.0
#include "daemon/policy/queue.h"

#include "lib/error.h"

static struct needs plus(struct needs a, struct needs b)
{
	return (struct needs){ a.runs + b.runs, a.counters + b.counters, a.cycles + b.cycles, a.cpu_ppm + b.cpu_ppm,
			       a.memory_bytes + b.memory_bytes };
}

static struct needs minus(struct needs a, struct needs b)
{
	return plus(a, (struct needs){ -b.runs, -b.counters, -b.cycles, -b.cpu_ppm, -b.memory_bytes });
}

/* Why @ticket cannot run beside what is @used, or NULL. */
static const char *find_obstacle(struct needs used, const struct ticket *ticket, const struct queue_limits *limits)
{
	struct needs all = plus(used, ticket->needs);

	if (ticket->needs.cycles && all.cycles > 1)
		return "another run samples cycles";
	if (ticket->needs.counters && all.counters > limits->most.counters)
		return "other runs have the PMU's counters";
	if (ticket->is_forced)
		return NULL;
	if (all.runs > limits->most.runs)
		return "as many runs are going on as budget.runs allows";
	if (all.cpu_ppm > limits->most.cpu_ppm)
		return "other runs have the rest of budget.cpu";
	if (all.memory_bytes > limits->most.memory_bytes)
		return "other runs have the rest of budget.memory";
	return limits->overload;
}

static struct needs sum_in_state(const GPtrArray *tickets, enum ticket_state state)
{
	struct needs sum = {};

	for (guint i = 0; i < tickets->len; i++)
		if (((const struct ticket *)tickets->pdata[i])->state == state)
			sum = plus(sum, ((const struct ticket *)tickets->pdata[i])->needs);
	return sum;
}

/* Why @ticket could not run even if all that can end or give way did so, or NULL. */
static const char *find_lasting_obstacle(const GPtrArray *tickets, const struct ticket *ticket,
					 const struct queue_limits *limits)
{
	struct needs used = {};

	for (guint i = 0; i < tickets->len; i++) {
		const struct ticket *other = tickets->pdata[i];

		if (other != ticket && other->is_endless && other->priority >= ticket->priority &&
		    (other->state == TICKET_WAITING || other->state == TICKET_RUNNING))
			used = plus(used, other->needs);
	}
	return find_obstacle(used, ticket, &(struct queue_limits){ .most = limits->most });
}

static const char *force_hint(const struct ticket *ticket)
{
	return ticket->is_request ? "; root may pass --force" : "";
}

gboolean queue_could_ever_run(const GPtrArray *tickets, const struct queue_limits *limits, const struct ticket *ticket,
			      GError **error)
{
	const char *lasting = find_lasting_obstacle(tickets, ticket, limits);

	if (ticket->needs.counters > limits->most.counters)
		return error_failed(error,
				    "it needs %" G_GUINT64_FORMAT
				    " of the PMU's counters, and there are %" G_GUINT64_FORMAT
				    "; ask for fewer events, or use -e timer",
				    ticket->needs.counters, limits->most.counters);
	if (!ticket->is_forced && ticket->needs.cpu_ppm > limits->most.cpu_ppm)
		return error_failed(error, "its budget of %g%% of each CPU is more than budget.cpu, %g%%%s",
				    (double)ticket->needs.cpu_ppm / 1e4, (double)limits->most.cpu_ppm / 1e4,
				    force_hint(ticket));
	if (!ticket->is_forced && ticket->needs.memory_bytes > limits->most.memory_bytes)
		return error_failed(error,
				    "its buffers of %" G_GUINT64_FORMAT
				    " MiB are more than is left of budget.memory; lower the ring size%s",
				    (ticket->needs.memory_bytes >> 20) + 1, force_hint(ticket));
	if (lasting)
		return error_failed(error,
				    "it can never fit beside the profiles without a pause, since %s; "
				    "it must ask for less, or have a higher priority than they do",
				    lasting);
	return TRUE;
}

gboolean queue_admits(const GPtrArray *tickets, const struct queue_limits *limits, const struct ticket *ticket,
		      GError **error)
{
	struct needs used = plus(sum_in_state(tickets, TICKET_RUNNING), sum_in_state(tickets, TICKET_STOPPING));
	guint64 waiting = 0;

	if (!queue_could_ever_run(tickets, limits, ticket, error))
		return FALSE;
	if (ticket->is_forced)
		return TRUE;

	for (guint i = 0; i < tickets->len; i++) {
		const struct ticket *other = tickets->pdata[i];

		waiting += other->state == TICKET_WAITING && !other->is_scheduled;
	}
	if (ticket->is_scheduled || waiting < limits->waiting || (!waiting && !find_obstacle(used, ticket, limits)))
		return TRUE;
	return error_failed(error, "the queue is full, with %" G_GUINT64_FORMAT " runs waiting; try again later%s",
			    waiting, force_hint(ticket));
}

static int by_priority(const void *a, const void *b)
{
	guint64 left = (*(struct ticket *const *)a)->priority, right = (*(struct ticket *const *)b)->priority;

	return (left < right) - (left > right);
}

static gboolean gives_way(const struct ticket *other, const struct ticket *ticket)
{
	return other->state == TICKET_RUNNING && other->is_scheduled && other->priority < ticket->priority;
}

/* Stops as few as will do, the least important first, or none if that would not do. @used will be left otherwise. */
static void make_room(const GPtrArray *sorted, struct needs used, const struct ticket *ticket,
		      const struct queue_limits *limits)
{
	for (guint i = 0; i < sorted->len; i++)
		if (gives_way(sorted->pdata[i], ticket))
			used = minus(used, ((struct ticket *)sorted->pdata[i])->needs);
	if (find_obstacle(used, ticket, limits))
		return;

	for (guint i = 0; i < sorted->len; i++) {
		struct ticket *other = sorted->pdata[i];

		if (!gives_way(other, ticket))
			continue;
		if (!find_obstacle(plus(used, other->needs), ticket, limits)) {
			used = plus(used, other->needs);
		} else {
			other->state = TICKET_STOPPING;
			other->why = "it gave way to a run of higher priority";
		}
	}
}

void queue_plan(const GPtrArray *tickets, const struct queue_limits *limits)
{
	g_autoptr(GPtrArray) sorted = g_ptr_array_new();
	struct needs used = plus(sum_in_state(tickets, TICKET_RUNNING), sum_in_state(tickets, TICKET_STOPPING));
	struct needs reserved = {};

	g_ptr_array_extend(sorted, (GPtrArray *)tickets, NULL, NULL);
	g_ptr_array_sort(sorted, by_priority);
	for (guint i = 0; i < sorted->len; i++) {
		struct ticket *ticket = sorted->pdata[i];

		if (ticket->state != TICKET_WAITING)
			continue;
		ticket->why = find_obstacle(used, ticket, limits);
		if (!ticket->why && find_obstacle(plus(used, reserved), ticket, limits))
			ticket->why = "a run before it in the queue needs the room";
		if (!ticket->why) {
			ticket->state = TICKET_RUNNING;
			used = plus(used, ticket->needs);
			continue;
		}

		make_room(sorted, plus(sum_in_state(tickets, TICKET_RUNNING), reserved), ticket, limits);
		/* Those behind it must not take what it waits for, unless runs that never end keep that from it anyway.
		 */
		if (ticket->is_scheduled ? !find_obstacle(sum_in_state(tickets, TICKET_RUNNING), ticket, limits)
					 : !find_lasting_obstacle(tickets, ticket, limits))
			reserved = plus(reserved, ticket->needs);
	}
}

struct ticket *queue_least_important(const GPtrArray *tickets)
{
	struct ticket *least = NULL;

	for (guint i = 0; i < tickets->len; i++) {
		struct ticket *ticket = tickets->pdata[i];

		if (ticket->state == TICKET_RUNNING && !ticket->is_forced &&
		    (!least || ticket->priority <= least->priority))
			least = ticket;
	}
	return least;
}
