// SPDX-License-Identifier: GPL-2.0
#include "daemon/policy/fleet/link.h"

#include <glib/gstdio.h>

#include "daemon/policy/fleet/errands.h"
#include "daemon/policy/fleet/exchange.h"
#include "daemon/policy/fleet/handout.h"
#include "daemon/policy/fleet/presence.h"
#include "lib/error.h"

#define HANDOUT_FILE "handout.pb"

#define POLL_TIMEOUT_MS	    10000
#define FAREWELL_TIMEOUT_MS 2000
#define JITTER		    0.2
#define MAX_BACK_OFF_POLLS  3
#define POLLS_BETWEEN_LOOKS 5 /* for the config's services */
#define MAX_PROBLEMS	    32
#define MAX_MESSAGE_BYTES   1024

struct fleet_link {
	Orchestrator *orchestrator;
	char *instance;
	Errands *errands;
	Sightings *sightings;
	GStrv configured; /* the config's services at the last look, or NULL if one is due */
	char *digest;	  /* of the handout that runs */
	char *refused_digest, *config_error, *poll_error; /* each may be NULL */

	Exchange *exchange; /* that is going on, or NULL */
	guint timer;
	gboolean has_news; /* the next poll does not wait */
	guint64 poll_ns, polls, failures;
};

static void poll_after(FleetLink *link, guint64 wait_ns);

static Config *config_of(const FleetLink *link)
{
	return link->orchestrator->runs->config;
}

static char *handout_path(const Config *config)
{
	return g_build_filename(config->spool.folder, HANDOUT_FILE, NULL);
}

Config *fleet_link_combine(Config *own, GBytes *handout)
{
	g_autoptr(GError) error = NULL;
	Config *config = handout ? config_with_handout(own, handout, &error) : NULL;

	if (error)
		notice("the collector's last config is left out: %s", error->message);
	return config ?: config_ref(own);
}

Config *fleet_link_restore(Config *own)
{
	g_autofree char *path = handout_path(own);
	g_autoptr(GBytes) handout = NULL;
	char *bytes;
	gsize size;

	if (g_file_get_contents(path, &bytes, &size, NULL))
		handout = g_bytes_new_take(bytes, size);
	return fleet_link_combine(own, handout);
}

static void save_handout(const Config *config)
{
	g_autofree char *path = handout_path(config);
	g_autoptr(GError) error = NULL;

	if (!config->handout)
		g_unlink(path);
	else if (!g_file_set_contents_full(path, g_bytes_get_data(config->handout, NULL),
					   (gssize)g_bytes_get_size(config->handout), G_FILE_SET_CONTENTS_CONSISTENT,
					   0600, &error))
		notice("the collector's config will not outlast a restart: %s", error->message);
}

static void add_profiles(const Orchestrator *orchestrator, Kstrobe__V1__Poll *poll, MessagePool *pool)
{
	const GPtrArray *schedules = orchestrator->schedules;
	Kstrobe__V1__Host *host = poll->host;

	poll->tallies = message_pool_array(pool, schedules->len, sizeof(void *));
	host->problems = message_pool_array(pool, MAX_PROBLEMS, sizeof(char *));
	for (guint i = 0; i < schedules->len; i++) {
		const Schedule *schedule = schedules->pdata[i];
		const struct tuning *tuning = tuner_find(orchestrator->tuner, schedule->name);
		g_autofree char *problem = NULL;
		Kstrobe__V1__Tally *tally;

		if (schedule->problem && host->n_problems < MAX_PROBLEMS) {
			problem = g_strdup_printf("%s cannot run: %.*s", schedule->name, MAX_MESSAGE_BYTES,
						  schedule->problem);
			host->problems[host->n_problems++] = message_pool_text(pool, problem);
		}
		if (schedule->problem || !tuning || !tuning->is_fleets)
			continue;
		tally = poll->tallies[poll->n_tallies++] = message_pool_message(pool, &kstrobe__v1__tally__descriptor);
		tally->profile = message_pool_text(pool, schedule->name);
		tally->plan = (guint32)MIN(tuning->plan_id, G_MAXUINT32);
		tally->samples = (guint64)tuning->samples;
		tally->sampled_ns = (guint64)tuning->sampled_ns;
	}
}

static Exchange *prepare(FleetLink *link, guint timeout_ms)
{
	Exchange *exchange = exchange_create(config_of(link));
	const GPtrArray *runs = link->orchestrator->runs->all;
	Kstrobe__V1__Host *host = exchange->poll->host;
	MessagePool *pool = exchange->pool;

	host->name = message_pool_text(pool, config_host_name(exchange->config));
	host->instance = link->instance;
	host->version = KSTROBE_VERSION;
	host->takes_config = exchange->config->collector.takes_config;
	host->takes_runs = exchange->config->collector.takes_runs;
	host->config_digest = message_pool_text(pool, link->digest);
	host->refused_digest = message_pool_text(pool, link->refused_digest);
	host->config_error = message_pool_text(pool, link->config_error);
	errands_describe(link->errands, host, pool);
	add_profiles(link->orchestrator, exchange->poll, pool);
	for (guint i = 0; i < runs->len; i++) {
		enum ticket_state state = ((const Run *)runs->pdata[i])->ticket.state;

		exchange->poll->waiting += state == TICKET_WAITING;
		exchange->poll->running += state == TICKET_RUNNING || state == TICKET_STOPPING;
	}

	exchange->shown = sightings_list(link->sightings, clock_now_ns());
	exchange->configured = g_strdupv(link->configured);
	exchange->timeout_ms = timeout_ms;
	return exchange;
}

static void forget_refusal(FleetLink *link)
{
	g_clear_pointer(&link->refused_digest, g_free);
	g_clear_pointer(&link->config_error, g_free);
}

static void take_config(FleetLink *link, const Kstrobe__V1__Orders *orders)
{
	g_autoptr(GBytes) handout = orders->config.len ? g_bytes_new(orders->config.data, orders->config.len) : NULL;
	g_autofree char *digest = handout_digest(handout);
	g_autoptr(GError) error = NULL;
	g_autoptr(Config) config = NULL;

	if (g_str_equal(orders->config_digest, link->digest))
		forget_refusal(link);
	if (!config_of(link)->collector.takes_config || !g_str_equal(digest, orders->config_digest) ||
	    g_str_equal(digest, link->digest) || !g_strcmp0(digest, link->refused_digest))
		return;

	config = config_with_handout(config_of(link), handout, &error);
	if (config) {
		orchestrator_configure(link->orchestrator, config);
		save_handout(config);
		notice("the collector's config is now %s", handout ? digest : "none");
		return;
	}
	notice("the collector's config is refused, and the config stays as it was: %s", error->message);
	forget_refusal(link);
	link->refused_digest = g_steal_pointer(&digest);
	link->config_error = g_strndup(error->message, MAX_MESSAGE_BYTES);
	link->has_news = TRUE;
}

static void take_orders(FleetLink *link, const Kstrobe__V1__Orders *orders)
{
	link->poll_ns = CLAMP(orders->poll_ns, MIN_WINDOW_NS, MAX_POLL_NS);
	take_config(link, orders);

	/* Plans are for the collector's newest config. */
	for (gsize i = 0; i < orders->n_plans && g_str_equal(orders->config_digest, link->digest); i++)
		if (tuner_take_plan(link->orchestrator->tuner, orders->plans[i]))
			orchestrator_wake(link->orchestrator);
	link->has_news |= errands_take(link->errands, orders, link->orchestrator->runs);
}

/* An outage is logged as it begins and ends. */
static void note_outcome(FleetLink *link, const GError *error)
{
	if (error && !link->failures)
		notice("the collector cannot be polled, and will be tried again: %s", error->message);
	if (!error && link->failures)
		notice("the collector answers polls again");
	g_free(link->poll_error);
	link->poll_error = error ? g_strdup(error->message) : NULL;
	link->failures = error ? link->failures + 1 : 0;
	link->polls += !error;
}

static gboolean on_end(void *data)
{
	FleetLink *link = data;
	Exchange *exchange = link->exchange;
	gboolean is_current = exchange->config == config_of(link);
	double polls;

	note_outcome(link, exchange->error);
	g_clear_pointer(&link->configured, g_strfreev);
	if (is_current && (link->polls + link->failures) % POLLS_BETWEEN_LOOKS)
		link->configured = g_strdupv(exchange->configured);
	if (is_current && exchange->orders && !link->orchestrator->runs->is_closing)
		take_orders(link, exchange->orders);
	g_clear_pointer(&link->exchange, exchange_destroy);

	polls = (double)CLAMP(link->failures, 1, MAX_BACK_OFF_POLLS) * g_random_double_range(1 - JITTER, 1 + JITTER);
	poll_after(link, link->has_news && !link->failures ? MIN_WINDOW_NS : (guint64)(polls * (double)link->poll_ns));
	return G_SOURCE_REMOVE;
}

static void on_timer(void *data)
{
	FleetLink *link = data;

	link->timer = 0;
	link->has_news = FALSE;
	link->exchange = prepare(link, POLL_TIMEOUT_MS);
	exchange_start(link->exchange, on_end, link);
}

static void poll_after(FleetLink *link, guint64 wait_ns)
{
	g_clear_handle_id(&link->timer, g_source_remove);
	if (config_of(link)->collector.url && !link->orchestrator->runs->is_closing)
		link->timer = g_timeout_add_once((guint)(wait_ns / NS_PER_MS), on_timer, link);
}

static void tell_soon(FleetLink *link)
{
	link->has_news = TRUE;
	if (!link->exchange)
		poll_after(link, 0);
}

FleetLink *fleet_link_create(Orchestrator *orchestrator)
{
	FleetLink *link = g_new(FleetLink, 1);

	*link = (FleetLink){ .orchestrator = orchestrator,
			     .instance = g_uuid_string_random(),
			     .errands = errands_create(),
			     .sightings = sightings_create(),
			     .poll_ns = DEFAULT_POLL_NS };
	return link;
}

/* A handout that was refused may go with the new files. */
void fleet_link_configure(FleetLink *link)
{
	g_free(link->digest);
	link->digest = handout_digest(config_of(link)->handout);
	forget_refusal(link);
	g_clear_pointer(&link->configured, g_strfreev);
	tell_soon(link);
}

void fleet_link_note(FleetLink *link, const struct news *news)
{
	if (news->services)
		sightings_add(link->sightings, news->services, clock_now_ns());
	if (errands_note(link->errands, news))
		tell_soon(link);
}

static void stop_polling(FleetLink *link)
{
	g_clear_handle_id(&link->timer, g_source_remove);
	g_clear_pointer(&link->exchange, exchange_destroy);
}

void fleet_link_close(FleetLink *link)
{
	g_autoptr(Exchange) farewell = NULL;

	stop_polling(link);
	if (!config_of(link)->collector.url || link->failures)
		return;
	farewell = prepare(link, FAREWELL_TIMEOUT_MS);
	farewell->poll->host->is_leaving = TRUE;
	exchange_perform(farewell);
}

void fleet_link_destroy(FleetLink *link)
{
	stop_polling(link);
	forget_refusal(link);
	g_ptr_array_unref(link->errands);
	g_hash_table_unref(link->sightings);
	g_strfreev(link->configured);
	g_free(link->digest);
	g_free(link->poll_error);
	g_free(link->instance);
	g_free(link);
}

Kstrobe__V1__Fleet *fleet_link_describe(const FleetLink *link, MessagePool *pool)
{
	const Config *config = config_of(link);
	Kstrobe__V1__Fleet *fleet;

	if (!config->collector.url)
		return NULL;
	fleet = message_pool_message(pool, &kstrobe__v1__fleet__descriptor);
	fleet->host = message_pool_text(pool, config_host_name(config));
	fleet->takes_config = config->collector.takes_config;
	fleet->takes_runs = config->collector.takes_runs;
	fleet->config_digest = link->digest;
	fleet->config_error = message_pool_text(pool, link->config_error);
	fleet->poll_error = message_pool_text(pool, link->poll_error);
	fleet->polls = link->polls;
	return fleet;
}
