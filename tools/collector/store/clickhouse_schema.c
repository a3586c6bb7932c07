// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/store/clickhouse_schema.h"

#include "lib/error.h"
#include "lib/http.h"

#define ROW_COLUMNS                                                                                   \
	"(hour Int64, service UInt64, series UInt64, time_ms Int64, batch UInt64, duration_ms Int64," \
	" weight UInt64, samples UInt64, run_labels Array(UInt64), run_weight Array(UInt64),"         \
	" run_samples Array(UInt64), run_stacks Array(Array(UInt64))) ENGINE = ReplacingMergeTree"    \
	" ORDER BY (hour, service, series, time_ms, batch)"

/*
 * The one at index N leads from version N to the next, on one server. Released ones never change. Nothing locks, so
 * each statement must be harmless when it is run again, and while another collector runs it.
 */
static const char *const *const migrations[] = {
	(const char *const[]){
		"CREATE TABLE IF NOT EXISTS raw " ROW_COLUMNS
		" PARTITION BY intDiv(time_ms, 86400000) SETTINGS index_granularity = 256",
		"CREATE TABLE IF NOT EXISTS hourly " ROW_COLUMNS
		" PARTITION BY intDiv(time_ms, 604800000) SETTINGS index_granularity = 32",
		"CREATE TABLE IF NOT EXISTS words (id UInt64, week Int64, value String) ENGINE = ReplacingMergeTree"
		" ORDER BY id PARTITION BY week SETTINGS index_granularity = 256",
		"CREATE TABLE IF NOT EXISTS records (kind String, key String, id UInt64, expires_ms Int64, size UInt64,"
		" value String) ENGINE = ReplacingMergeTree ORDER BY (kind, key) SETTINGS index_granularity = 16",
		"CREATE TABLE IF NOT EXISTS pieces (id UInt64, start UInt64, written_ms Int64, value String)"
		" ENGINE = MergeTree ORDER BY (id, start) PARTITION BY intDiv(written_ms, 604800000)"
		" SETTINGS index_granularity = 16",
		NULL,
	},
};

#define LATEST_VERSION G_N_ELEMENTS(migrations)

/*
 * Those without a key are only read through their Distributed tables. Records are all on the first shard, where they
 * stay as others are added, since only within a shard does a row replace another.
 */
static const struct {
	const char *table, *key;
} sharding[] = {
	{ "raw", "" }, { "hourly", "" }, { "words", "" }, { "records", ", id % 1" }, { "pieces", ", intHash64(id)" },
};

static gboolean check_name(const char *key, const char *name, GError **error)
{
	return g_regex_match_simple("\\A[A-Za-z_][A-Za-z0-9_]{0,63}\\z", name, G_REGEX_RAW, 0) ||
	       error_usage(error, "store.%s takes up to 64 letters, digits and _, and no digit first, not '%s'", key,
			   name);
}

static gboolean check_settings(const struct store_settings *settings, GError **error)
{
	if (settings->shards && !settings->cluster)
		return error_usage(error, "store.shards needs store.cluster, their name in ClickHouse's config");
	for (char **url = settings->shards; url && *url; url++)
		if (!http_check_url("store.shards", *url, error))
			return FALSE;
	return check_name("database", settings->database, error) &&
	       (!settings->cluster || check_name("cluster", settings->cluster, error));
}

/* Setting up takes many statements, so the time-out is for each step. */
static Call begin_step(const ClickHouse *house, const char *url, gboolean needs_database)
{
	Call call = call_begin(&house->store);

	call.url = url;
	call.database = needs_database ? house->database : NULL;
	return call;
}

static char *url_with_host(const char *url, struct cursor host)
{
	g_autofree char *name = g_strndup((const char *)host.at, host.end - host.at);
	g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_ENCODED, NULL);

	return g_uri_join(G_URI_FLAGS_ENCODED, g_uri_get_scheme(uri), g_uri_get_userinfo(uri), name,
			  g_uri_get_port(uri), g_uri_get_path(uri), NULL, NULL);
}

static gboolean has_repeats(char **urls)
{
	for (; *urls; urls++)
		if (g_strv_contains((const char *const *)urls + 1, *urls))
			return TRUE;
	return FALSE;
}

static gboolean find_shards(ClickHouse *house, const struct store_settings *settings, GError **error)
{
	g_autoptr(GStrvBuilder) urls = g_strv_builder_new();
	Call call = begin_step(house, house->url, FALSE);
	gboolean has_replicas = FALSE;
	guint64 weight = 0;
	guint count = 0;

	call_select(&call,
		    "SELECT toUInt64(replica_num), toUInt64(shard_weight), host_name FROM system.clusters"
		    " WHERE cluster = '%s' ORDER BY shard_num",
		    settings->cluster);
	for (; call_has_row(&call); count++) {
		g_autofree char *url = NULL;

		has_replicas |= call_number(&call) > 1;
		weight += call_number(&call);
		g_array_append_val(house->weights, weight);
		url = url_with_host(house->url, call_string(&call));
		g_strv_builder_add(urls, url);
	}
	house->shards = settings->shards ? g_strdupv(settings->shards) : g_strv_builder_end(urls);

	if (!call_end(&call, error))
		return FALSE;
	if (!count)
		return error_usage(error, "store.cluster: ClickHouse has no cluster '%s' in its remote_servers",
				   settings->cluster);
	if (!weight)
		return error_usage(error, "store.cluster: no shard of '%s' has a weight", settings->cluster);
	if (has_replicas)
		return error_usage(error, "store.cluster: '%s' has replicas; name a cluster with one server a shard",
				   settings->cluster);
	if (g_strv_length(house->shards) != count || has_repeats(house->shards))
		return error_usage(error, "store.shards must list a different URL for each of the %u shards of '%s'",
				   count, settings->cluster);
	return TRUE;
}

/* Collectors that differed in it would store a batch twice. A server behind NAT may not know its own place. */
static gboolean check_order(const ClickHouse *house, const char *cluster, GError **error)
{
	for (guint i = 0; house->shards[i]; i++) {
		Call call = begin_step(house, house->shards[i], FALSE);
		guint64 number;

		call_select(&call, "SELECT toUInt64(shard_num) FROM system.clusters WHERE cluster = '%s' AND is_local",
			    cluster);
		number = call_has_row(&call) ? call_number(&call) : i + 1;
		if (number != i + 1 && !call_has_row(&call))
			error_usage(
				&call.error,
				"store.shards must keep the order of '%s', but its URL %u is that of shard " UNSIGNED,
				cluster, i + 1, number);
		if (!call_end(&call, error))
			return FALSE;
	}
	return TRUE;
}

/* One shard's part would pass for the whole. */
static gboolean check_stands_alone(const ClickHouse *house, GError **error)
{
	Call call = begin_step(house, house->url, FALSE);

	call_select(&call, "SELECT count() FROM system.tables WHERE database = '%s' AND engine = 'Distributed'",
		    house->database);
	if (!call.error && call_number(&call))
		error_usage(&call.error, "ClickHouse's database %s is spread over a cluster; name it in store.cluster",
			    house->database);
	return call_end(&call, error);
}

static gboolean read_version(const ClickHouse *house, const char *url, guint64 *version, GError **error)
{
	Call call = begin_step(house, url, FALSE);

	call_run(&call, "CREATE DATABASE IF NOT EXISTS `%s`", house->database);
	call.database = house->database;
	call_run(&call, "CREATE TABLE IF NOT EXISTS versions (version UInt64) ENGINE = MergeTree ORDER BY version");
	call_select(&call, "SELECT version FROM versions ORDER BY version DESC LIMIT 1");
	*version = call_has_row(&call) ? call_number(&call) : 0;
	if (*version > LATEST_VERSION)
		error_failed(&call.error,
			     "ClickHouse's database %s has version " UNSIGNED
			     " of the schema, and this collector knows up to %zu; use a newer one",
			     house->database, *version, LATEST_VERSION);
	return call_end(&call, error);
}

static gboolean migrate(const ClickHouse *house, const char *url, guint64 version, GError **error)
{
	Call call = begin_step(house, url, TRUE);

	for (; version < LATEST_VERSION; version++) {
		for (const char *const *statement = migrations[version]; *statement; statement++)
			call_run(&call, "%s", *statement);
		call_run(&call, "INSERT INTO versions SELECT toUInt64(" UNSIGNED ")", version + 1);
	}
	return call_end(&call, error);
}

static gboolean distribute(const ClickHouse *house, const char *url, const char *cluster, GError **error)
{
	Call call = begin_step(house, url, TRUE);

	for (gsize i = 0; i < G_N_ELEMENTS(sharding); i++)
		call_run(&call, "CREATE TABLE IF NOT EXISTS %s%s AS %s ENGINE = Distributed('%s', '%s', '%s'%s)",
			 sharding[i].table, house->all, sharding[i].table, cluster, house->database, sharding[i].table,
			 sharding[i].key);
	return call_end(&call, error);
}

/* No server is migrated unless all may be. */
static gboolean migrate_all(const ClickHouse *house, const char *cluster, GError **error)
{
	g_autoptr(GPtrArray) servers = g_ptr_array_new();
	g_autofree guint64 *versions = NULL;

	for (char **url = house->shards; *url; url++)
		g_ptr_array_add(servers, *url);
	if (!g_strv_contains((const char *const *)house->shards, house->url))
		g_ptr_array_add(servers, house->url);

	versions = g_new(guint64, servers->len);
	for (guint i = 0; i < servers->len; i++)
		if (!read_version(house, servers->pdata[i], &versions[i], error))
			return FALSE;
	for (guint i = 0; i < servers->len; i++)
		if (!migrate(house, servers->pdata[i], versions[i], error) ||
		    (cluster && !distribute(house, servers->pdata[i], cluster, error)))
			return FALSE;
	return TRUE;
}

gboolean clickhouse_set_up(ClickHouse *house, const struct store_settings *settings, GError **error)
{
	if (!check_settings(settings, error))
		return FALSE;
	g_array_append_val(house->weights, (guint64){ 0 });

	/* Each version has Distributed tables of its own, so none is altered under a collector that uses it. */
	if (settings->cluster) {
		house->all = g_strdup_printf("_on_%s_v%zu", settings->cluster, LATEST_VERSION);
		return find_shards(house, settings, error) && check_order(house, settings->cluster, error) &&
		       migrate_all(house, settings->cluster, error);
	}
	house->all = g_strdup("");
	house->shards = g_strdupv((char *[]){ house->url, NULL });
	g_array_append_val(house->weights, (guint64){ 1 });
	return check_stands_alone(house, error) && migrate_all(house, NULL, error);
}
