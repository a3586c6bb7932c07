// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/fleet/config.h"

#include "daemon/policy/fleet/handout.h"
#include "lib/error.h"
#include "lib/read/text_file.h"
#include "tools/server/json_text.h"

/* Each step reads the mark, which is small, and the handout only if that has changed. */
#define KIND	    "fleet-config"
#define KEY_MARK    "mark"
#define KEY_HANDOUT "handout"

#define NAME_IN_MESSAGES "the collector's config"

static void take(Fleet *fleet, GBytes *handout, Config *config)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fleet->lock);

	g_bytes_unref(fleet->handout);
	g_free(fleet->digest);
	g_clear_pointer(&fleet->config, config_unref);
	fleet->handout = handout ? g_bytes_ref(handout) : NULL;
	fleet->digest = handout_digest(handout);
	fleet->config = config ? config_ref(config) : NULL;
}

gboolean fleet_config_load(Fleet *fleet, GError **error)
{
	g_autofree char *text = NULL, *folder = NULL, *name = NULL;
	g_autoptr(GBytes) handout = NULL;
	g_autoptr(Config) config = NULL;

	if (!fleet->config_path)
		return TRUE;
	/* Without its folder, so that collectors that keep it in different places agree on the digest. */
	name = g_path_get_basename(fleet->config_path);
	folder = g_path_get_dirname(fleet->config_path);
	text = text_file_read(fleet->config_path, error);
	handout = text ? handout_pack(name, text, folder, error) : NULL;
	config = handout ? config_with_handout(NULL, handout, error) : NULL;
	if (config)
		take(fleet, handout, config);
	return config != NULL;
}

void fleet_config_reload(Fleet *fleet)
{
	g_autoptr(GMutexLocker) stepping = g_mutex_locker_new(&fleet->step_lock);
	g_autoptr(GError) error = NULL;

	if (!fleet->config_path)
		notice("there is no fleet.config to read again, and other settings change only with a restart");
	else if (fleet_config_load(fleet, &error))
		notice("the fleet's config is now %s", fleet->digest);
	else
		notice("the fleet's config stays as it was: %s", error->message);
}

gboolean fleet_config_step(Fleet *fleet, GError **error)
{
	g_autoptr(GBytes) mark = NULL, handout = NULL;
	g_autoptr(GError) mistake = NULL;
	g_autoptr(Config) config = NULL;

	if (fleet->config_path)
		return TRUE;
	if (!store_get_record(fleet->store, KIND, KEY_MARK, &mark, error))
		return FALSE;
	if (!mark || (fleet->config_mark && g_bytes_equal(mark, fleet->config_mark)))
		return TRUE;
	if (!store_get_record(fleet->store, KIND, KEY_HANDOUT, &handout, error))
		return FALSE;

	/* A later collector may have put it. */
	config = handout ? config_with_handout(NULL, handout, &mistake) : NULL;
	if (mistake)
		notice("the store's config is handed out, but its targets get no plans from here: %s",
		       mistake->message);
	take(fleet, handout, config);
	g_bytes_unref(fleet->config_mark);
	fleet->config_mark = g_steal_pointer(&mark);
	return TRUE;
}

void fleet_config_add_orders(const Fleet *fleet, const Kstrobe__V1__Host *host, Kstrobe__V1__Orders *orders)
{
	orders->config_digest = fleet->digest;
	if (fleet->handout && host->takes_config && !g_str_equal(host->config_digest, fleet->digest) &&
	    !g_str_equal(host->refused_digest, fleet->digest))
		orders->config.data = (guint8 *)g_bytes_get_data(fleet->handout, &orders->config.len);
}

gboolean fleet_config_serve(Collector *collector, Request *request, GError **error G_GNUC_UNUSED)
{
	Fleet *fleet = collector->fleet;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fleet->lock);
	g_autoptr(MessagePool) pool = message_pool_create();
	const Kstrobe__V1__Handout *handout =
		fleet->handout
			? message_pool_unpack_bytes(pool, &kstrobe__v1__handout__descriptor, fleet->handout, NULL)
			: NULL;

	return request_reply_json(
		request, json_pack("{ss sb so}", "digest", fleet->digest, "from_file", !!fleet->config_path, "text",
				   json_text(handout && handout->config ? handout->config->text : "")));
}

/* No text at all removes it. */
static gboolean put(Fleet *fleet, const char *text, GError **error)
{
	g_autoptr(GBytes) handout = handout_pack(NAME_IN_MESSAGES, text, NULL, error);
	g_autoptr(Config) config = handout ? config_with_handout(NULL, handout, error) : NULL;
	g_autoptr(GBytes) mark =
		g_bytes_new_take(g_uuid_string_random(), sizeof("01234567-89ab-cdef-0123-456789abcdef"));
	g_autoptr(GMutexLocker) stepping = NULL;
	Store *store = fleet->store;

	if (!config)
		return FALSE;
	stepping = g_mutex_locker_new(&fleet->step_lock);
	return (*text ? store->put_record(store, KIND, KEY_HANDOUT, handout, 0, error)
		      : store_delete_record(store, KIND, KEY_HANDOUT, error)) &&
	       store->put_record(store, KIND, KEY_MARK, mark, 0, error) && fleet_config_step(fleet, error);
}

gboolean fleet_config_serve_put(Collector *collector, Request *request, GError **error)
{
	g_autofree char *text = NULL;

	if (collector->fleet->config_path)
		return http_fail(error, 409, "this collector hands out the file that fleet.config names; change that");
	text = text_file_decode(NAME_IN_MESSAGES, (const char *)request->body->data, request->body->len, error);
	return text && put(collector->fleet, text, error) && fleet_config_serve(collector, request, error);
}
