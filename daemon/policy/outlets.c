// SPDX-License-Identifier: GPL-2.0
#include "daemon/policy/outlets.h"

#include <unistd.h>

#include "daemon/folder_lock.h"
#include "daemon/policy/fleet/presence.h"
#include "daemon/policy/schema_plan.h"
#include "lib/error.h"
#include "lib/unix_socket.h"

/* In the order of the couriers. */
static const struct push {
	const struct protocol *protocol;
	gsize settings; /* their offset in the config */
} pushes[] = {
	{ &protocol_collector, offsetof(Config, collector) },
	{ &protocol_otlp, offsetof(Config, otlp) },
	{ &protocol_pyroscope, offsetof(Config, pyroscope) },
};

struct posting {
	Outlets *outlets;
	struct news news;
};

static Config *current_config(Outlets *outlets)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&outlets->lock);

	return config_ref(outlets->config);
}

static void broadcast(Outlets *outlets, GBytes *encoded)
{
	if (!server_client_count(outlets->stream))
		return;
	if (allowance_take(&outlets->stream_allowance, g_bytes_get_size(encoded),
			   outlets->config->stream.bytes_per_second, clock_now_ns())) {
		server_broadcast(outlets->stream, encoded);
		outlets->stream_figures.written++;
	} else if (!outlets->stream_figures.over_rate++) {
		notice("batches come faster than stream.write-rate, so some are not sent; `kstrobe status` counts "
		       "them");
	}
}

static void on_posting(void *data)
{
	g_autofree struct posting *posting = data;
	g_autoptr(GBytes) encoded = posting->news.encoded;
	g_auto(GStrv) services G_GNUC_UNUSED = posting->news.services;

	if (encoded)
		broadcast(posting->outlets, encoded);
	if (posting->news.run)
		posting->outlets->handler(posting->outlets->handler_data, &posting->news);
}

static void post(Outlets *outlets, struct news news)
{
	g_idle_add_once(on_posting, g_memdup2(&(struct posting){ outlets, news }, sizeof(struct posting)));
}

static Spool *spool_of(const Outlets *outlets, const Run *run)
{
	return g_str_equal(run->provenance.started_by, STARTED_BY_SCHEDULE) ? outlets->schedule : outlets->others;
}

static void take(void *data, Run *run, Profile *batch)
{
	g_autoptr(Config) config = current_config(data);

	run_attribute(run, config, batch);
	spool_add(spool_of(data, run), batch, run);
}

static void tell(void *data, Run *run, enum run_event event)
{
	post(data, (struct news){ .run = run, .event = event });
	if (event == RUN_STOPPED)
		spool_mark_end(spool_of(data, run), run);
}

/* Its processes may be gone, so only files that are still in their places give names. */
static void name_leftover(Outlets *outlets, Profile *batch)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&outlets->leftovers_lock);

	outlets->leftovers = outlets->leftovers ?: offline_create(NULL, TRUE, NULL);
	offline_index_all(outlets->leftovers, batch);
	offline_name(outlets->leftovers, batch);
}

/* Leftovers come before all other batches. */
static void forget_leftovers(Outlets *outlets)
{
	if (!g_mutex_trylock(&outlets->leftovers_lock))
		return;
	g_clear_pointer(&outlets->leftovers, offline_destroy);
	g_mutex_unlock(&outlets->leftovers_lock);
}

/* NULL if the names are this host's to find. */
static const struct http_peer *symbol_service_of(const Config *config)
{
	return config->collector.has_remote_symbols ? &config->collector.peer : NULL;
}

/* Without a @run, the batch is a leftover. */
static void find_names(Outlets *outlets, const Config *config, const Run *run, Profile *batch)
{
	const Knowledge *knowledge = outlets->knowledge;

	if (run)
		forget_leftovers(outlets);
	if (run && run->flags.options.raw)
		return;

	if (symbol_service_of(config))
		remote_name(outlets->remote, symbol_service_of(config), knowledge->kernel, batch);
	else if (run)
		symbolizer_name(knowledge->symbolizer, knowledge->kernel, batch);
	else
		name_leftover(outlets, batch);
}

static void name(void *data, void *owner, Profile *batch)
{
	Outlets *outlets = data;
	g_autoptr(Config) config = current_config(outlets);
	g_autoptr(SchemaPlan) schemas = schema_plan_create(config);

	find_names(outlets, config, owner, batch);
	schema_plan_apply(schemas, batch);
}

static void stored(void *data, const char *folder, const struct batch_place *place)
{
	const Outlets *outlets = data;

	for (guint i = 0; i < outlets->couriers->len; i++)
		courier_tell(outlets->couriers->pdata[i], folder, place);
}

static void direct_couriers(Outlets *outlets, const Config *config)
{
	for (gsize i = 0; i < G_N_ELEMENTS(pushes); i++) {
		const struct server_settings *server = G_STRUCT_MEMBER_P(config, pushes[i].settings);
		Destination *destination = NULL;

		if (server->url)
			destination = destination_create(&server->peer, pushes[i].protocol->headers, server->headers,
							 server->labels, server->bytes_per_second);
		courier_set_destination(outlets->couriers->pdata[i], destination);
	}
}

static void deliver(void *data, void *owner, const Profile *batch, GBytes *encoded)
{
	struct news news = { .run = owner, .event = batch ? RUN_BATCH : RUN_FINISHED };

	for (guint i = 0; batch && i < batch->series->len; i++) {
		const GArray *entries = ((const struct series *)batch->series->pdata[i])->entries;

		for (guint j = 0; j < entries->len; j++)
			news.samples += g_array_index(entries, struct entry, j).samples;
	}
	news.duration_ns = batch ? batch->duration_ns : 0;
	news.services = batch ? presence_list_shown(batch) : NULL;
	news.encoded = batch ? g_bytes_ref(encoded) : NULL;
	post(data, news);
}

/* Runs that people or triggers start get a quarter, so they cannot push the schedule's history out. */
static struct spool_limits limits_of(const Config *config, gboolean of_schedule)
{
	const struct spool_settings *spool = &config->spool;

	return (struct spool_limits){ { spool->max_bytes / (of_schedule ? 1 : 4), spool->max_age_ns, spool->rotate_ns },
				      spool->bytes_per_second };
}

static void save_schemas(const Outlets *outlets, const Config *config)
{
	g_autoptr(SchemaPlan) schemas = schema_plan_create(config);
	g_autoptr(GError) error = NULL;

	if (!schema_plan_save(schemas, outlets->folder, &error))
		notice("`kstrobe query` will lack the config's schemas for raw batches: %s", error->message);
}

static gboolean open_spools(Outlets *outlets, const Config *config, GError **error)
{
	const struct spool_handlers handlers = { name, stored, deliver, outlets };
	g_autofree char *others = g_build_filename(outlets->folder, SPOOL_RUNS, NULL);
	/* So that a second daemon's message names the folder itself. */
	int lock = folder_lock(outlets->folder, 0700, "--dir", error);

	if (lock < 0)
		return FALSE;
	close(lock);
	for (gsize i = 0; i < G_N_ELEMENTS(pushes); i++) {
		const char *const folders[] = { outlets->folder, pushes[i].protocol->takes_all_runs ? others : NULL,
						NULL };

		g_ptr_array_add(outlets->couriers, courier_create(pushes[i].protocol, folders));
	}
	outlets->others = spool_create(others, limits_of(config, FALSE), NULL, handlers, error);
	if (outlets->others)
		outlets->schedule =
			spool_create(outlets->folder, limits_of(config, TRUE), outlets->others, handlers, error);
	if (outlets->schedule)
		save_schemas(outlets, config);
	return outlets->schedule != NULL;
}

Outlets *outlets_create(Config *config, news_handler handler, void *data, GError **error)
{
	g_autofree char *stream_path = g_build_filename(config->control.folder, STREAM_SOCKET, NULL);
	Outlets *outlets = g_new(Outlets, 1);

	*outlets = (Outlets){ .knowledge = knowledge_create(TRUE),
			      .folder = g_strdup(config->spool.folder),
			      .couriers = g_ptr_array_new(),
			      .handler = handler,
			      .handler_data = data,
			      .config = config_ref(config) };
	g_mutex_init(&outlets->lock);
	g_mutex_init(&outlets->leftovers_lock);
	outlets->remote = remote_create(outlets->knowledge->symbolizer);
	remote_configure(outlets->remote, symbol_service_of(config), config->collector.sends_binaries);

	/* The lock of the sockets' folder lasts as long as we do. */
	if (open_spools(outlets, config, error) && (g_str_equal(config->control.folder, outlets->folder) ||
						    folder_lock(config->control.folder, 0755, "--run-dir", error) >= 0))
		outlets->stream = server_create(stream_path, NULL, NULL, error);
	if (outlets->stream)
		direct_couriers(outlets, config);
	else
		g_clear_pointer(&outlets, outlets_destroy);
	return outlets;
}

void outlets_destroy(Outlets *outlets)
{
	g_clear_pointer(&outlets->schedule, spool_destroy);
	g_clear_pointer(&outlets->others, spool_destroy);
	courier_finish_all(outlets->couriers);
	g_clear_pointer(&outlets->stream, server_destroy);
	remote_destroy(outlets->remote);
	knowledge_destroy(outlets->knowledge);
	config_unref(outlets->config);
	forget_leftovers(outlets);
	g_mutex_clear(&outlets->leftovers_lock);
	g_mutex_clear(&outlets->lock);
	g_free(outlets->folder);
	g_free(outlets);
}

void outlets_configure(Outlets *outlets, Config *config)
{
	g_autoptr(Config) old = outlets->config;

	g_mutex_lock(&outlets->lock);
	outlets->config = config_ref(config);
	g_mutex_unlock(&outlets->lock);
	/* As at the start. Directing a courier ends its pause, even one that its server has asked for. */
	if (config == old)
		return;
	save_schemas(outlets, config);
	remote_configure(outlets->remote, symbol_service_of(config), config->collector.sends_binaries);
	spool_set_limits(outlets->schedule, limits_of(config, TRUE));
	spool_set_limits(outlets->others, limits_of(config, FALSE));
	direct_couriers(outlets, config);
}

void outlets_start_run(Outlets *outlets, Run *run)
{
	run_start(run, outlets->knowledge, (struct run_handlers){ take, tell, outlets });
}

void outlets_drop_run(Outlets *outlets, Run *run)
{
	post(outlets, (struct news){ .run = run, .event = RUN_FINISHED });
}
