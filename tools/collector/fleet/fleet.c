// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/fleet/fleet.h"

#include "daemon/policy/fields.h"
#include "daemon/policy/fleet/handout.h"
#include "lib/error.h"
#include "tools/collector/chore.h"
#include "tools/collector/fleet/config.h"
#include "tools/collector/fleet/hosts.h"
#include "tools/collector/fleet/runs.h"
#include "tools/collector/fleet/targets.h"

#define DEFAULT_TIMEOUT_POLLS 10
#define MIN_TIMEOUT_POLLS     5
#define MAX_STEP_MS	      1000

struct section {
	char *config;
	guint64 poll_ns, timeout_ns, round_ns;
};

static const struct field fields[] = {
	{ "config", FIELD_TYPE_PATH, offsetof(struct section, config), 0, 0 },
	{ "poll-interval", FIELD_TYPE_DURATION, offsetof(struct section, poll_ns), MIN_WINDOW_NS, 0 },
	{ "timeout", FIELD_TYPE_DURATION, offsetof(struct section, timeout_ns), NS_PER_SECOND, 0 },
	{ "tuning-interval", FIELD_TYPE_DURATION, offsetof(struct section, round_ns), NS_PER_SECOND, 0 },
	{},
};

static gboolean read_section(Fleet *fleet, const Node *map, GError **error)
{
	struct section section = { .poll_ns = DEFAULT_POLL_NS, .round_ns = MS_PER_DAY * NS_PER_MS };
	gboolean is_read = !map || fields_read(map, (const struct field *[]){ fields, NULL }, &section, error);

	fleet->config_path = section.config;
	fleet->poll_ms = (gint64)(section.poll_ns / NS_PER_MS);
	fleet->timeout_ms = (gint64)(section.timeout_ns / NS_PER_MS) ?: DEFAULT_TIMEOUT_POLLS * fleet->poll_ms;
	fleet->round_ms = (gint64)(section.round_ns / NS_PER_MS);
	if (!is_read)
		return FALSE;
	if (section.poll_ns > MAX_POLL_NS)
		return node_fail(node_find(map, "poll-interval"), error, "must be at most 1h");
	return fleet->timeout_ms >= MIN_TIMEOUT_POLLS * fleet->poll_ms ||
	       node_fail(node_find(map, "timeout"), error, "must be at least %d times fleet.poll-interval",
			 MIN_TIMEOUT_POLLS);
}

Fleet *fleet_create(const Settings *settings, GError **error)
{
	g_autoptr(Fleet) fleet = g_new0(Fleet, 1);

	g_mutex_init(&fleet->step_lock);
	g_mutex_init(&fleet->lock);
	fleet->digest = handout_digest(NULL);
	fleet->hosts = hosts_create();
	fleet->targets = targets_create();
	fleet->runs = fleet_runs_create();
	fleet->runner = fleet_runs_runner(fleet);
	return read_section(fleet, node_find(settings->top, "fleet"), error) && fleet_config_load(fleet, error)
		       ? g_steal_pointer(&fleet)
		       : NULL;
}

static gboolean step(Collector *collector, GError **error)
{
	Fleet *fleet = collector->fleet;
	g_autoptr(GMutexLocker) stepping = g_mutex_locker_new(&fleet->step_lock);
	gboolean is_done = fleet_config_step(fleet, error) && hosts_step(fleet, error) &&
			   fleet_runs_step(fleet, error) && targets_step(fleet, error);

	g_mutex_lock(&fleet->lock);
	fleet->awake_ms = is_done ? fleet->awake_ms : store_now_ms();
	g_mutex_unlock(&fleet->lock);
	return is_done;
}

gboolean fleet_start(Collector *collector, GError **error)
{
	Fleet *fleet = collector->fleet;

	fleet->store = collector->store;
	fleet->awake_ms = store_now_ms();
	/* A poll that came before the first step would be told that there is no config. */
	if (!step(collector, error))
		return FALSE;
	chore_start(collector, "fleet control", MIN(fleet->poll_ms, MAX_STEP_MS) * NS_PER_MS, step);
	return TRUE;
}

void fleet_destroy(Fleet *fleet)
{
	g_hash_table_unref(fleet->runs);
	g_hash_table_unref(fleet->targets);
	hosts_destroy(fleet->hosts);
	g_clear_pointer(&fleet->config, config_unref);
	g_bytes_unref(fleet->handout);
	g_bytes_unref(fleet->config_mark);
	g_free(fleet->digest);
	g_free(fleet->config_path);
	g_mutex_clear(&fleet->lock);
	g_mutex_clear(&fleet->step_lock);
	g_free(fleet);
}

gboolean fleet_serve_poll(Collector *collector, Request *request, GError **error)
{
	Fleet *fleet = collector->fleet;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fleet->lock);
	g_autoptr(MessagePool) pool = message_pool_create();
	const Kstrobe__V1__Poll *poll = hosts_note(fleet, request->body->data, request->body->len, error);
	Kstrobe__V1__Orders orders = KSTROBE__V1__ORDERS__INIT;

	if (!poll)
		return FALSE;
	orders.poll_ns = fleet->poll_ms * NS_PER_MS;
	fleet_config_add_orders(fleet, poll->host, &orders);
	targets_add_orders(fleet, &orders, pool);
	fleet_runs_add_orders(fleet, poll->host, &orders, pool);
	return request_reply(request, TYPE_PROTOBUF, message_pack(&orders.base));
}

gboolean fleet_put(Fleet *fleet, const char *kind, const char *key, const ProtobufCMessage *message, gint64 expires_ms,
		   GError **error)
{
	g_autoptr(GBytes) value = message_pack(message);

	return fleet->store->put_record(fleet->store, kind, key, value, expires_ms, error);
}
