// SPDX-License-Identifier: GPL-2.0
#include "daemon/policy/config.h"

#include <gio/gio.h>
#include <grp.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include "daemon/policy/fields.h"
#include "daemon/policy/fleet/handout.h"
#include "daemon/policy/recipes.h"
#include "lib/error.h"
#include "lib/read/text_file.h"
#include "lib/text.h"
#include "lib/unix_socket.h"

#define AT(member)	  offsetof(Config, member)
#define MAX_DROPPED_FILES 1024 /* in conf.d */
#define KIB		  G_GUINT64_CONSTANT(1024)
#define TIB		  (G_GUINT64_CONSTANT(1) << 40)

static const char defaults[] = "spool: {folder: " DEFAULT_SPOOL ", size: 256M, age: 7d, rotate: 10m, write-rate: 2M}\n"
			       "stream: {write-rate: 8M}\n"
			       "control: {folder: " RUN_FOLDER "}\n"
			       "budget: {cpu: 15%, window: 1m, duration: 10m, runs: 8, queue: 16}\n"
			       "tuning: {interval: 24h}\n"
			       "profiles:\n"
			       "  cpu: {event: timer, priority: 60}\n"
			       "  offcpu: {every: 15m, duration: 5s, ring-size: 1M, budget: 1%}\n"
			       "  faults: {every: 15m, duration: 5s, ring-size: 1M, budget: 1%, period: 1000}\n";

static const struct section {
	const char *key;
	const struct field *fields;
} sections[] = {
	{ "spool", (const struct field[]){ { "folder", FIELD_TYPE_PATH, AT(spool.folder), 0, 0 },
					   { "size", FIELD_TYPE_BYTES, AT(spool.max_bytes), 16 * KIB, TIB },
					   { "age", FIELD_TYPE_DURATION, AT(spool.max_age_ns), NS_PER_SECOND, 0 },
					   { "rotate", FIELD_TYPE_DURATION, AT(spool.rotate_ns), 1, 0 },
					   { "write-rate", FIELD_TYPE_BYTES, AT(spool.bytes_per_second), 1, TIB },
					   {} } },
	{ "stream",
	  (const struct field[]){ { "write-rate", FIELD_TYPE_BYTES, AT(stream.bytes_per_second), 1, TIB }, {} } },
	{ "control", (const struct field[]){ { "folder", FIELD_TYPE_PATH, AT(control.folder), 0, 0 },
					     { "group", FIELD_TYPE_TEXT, AT(control.group), 0, 0 },
					     {} } },
	{ "metrics", (const struct field[]){ { "listen", FIELD_TYPE_TEXT, AT(metrics.listen), 0, 0 }, {} } },
	{ "budget",
	  (const struct field[]){ { "cpu", FIELD_TYPE_PERCENT, AT(budget.cpu_ppm), 0, 1000000 },
				  { "window", FIELD_TYPE_DURATION, AT(budget.window_ns), NS_PER_SECOND, 0 },
				  { "memory", FIELD_TYPE_BYTES, AT(budget.memory_bytes), KIB *KIB, TIB },
				  { "duration", FIELD_TYPE_DURATION, AT(budget.duration_ns), NS_PER_SECOND, 0 },
				  { "runs", FIELD_TYPE_NUMBER, AT(budget.runs), 1, 48 },
				  { "queue", FIELD_TYPE_NUMBER, AT(budget.queue), 0, 32 },
				  { "counters", FIELD_TYPE_NUMBER, AT(budget.counters), 0, 64 },
				  {} } },
	{ "tuning",
	  (const struct field[]){ { "interval", FIELD_TYPE_DURATION, AT(tuning.interval_ns), NS_PER_SECOND, 0 }, {} } },
	{ "capture", (const struct field[]){ { "source", FIELD_TYPE_TEXT, AT(capture.source), 0, 0 }, {} } },
};

static const struct field top_fields[] = {
	{ .key = "profiles" },
	{ .key = "services" },
	{ .key = "triggers" },
	{ "schemas", FIELD_TYPE_SCHEMAS, AT(schemas), 0, 0 },
	{ .key = "spool" },
	{ .key = "stream" },
	{ .key = "control" },
	{ .key = "metrics" },
	{ .key = "budget" },
	{ .key = "tuning" },
	{ .key = "capture" },
	{ .key = "collector" },
	{ .key = "otlp" },
	{ .key = "pyroscope" },
	{ "host", FIELD_TYPE_TEXT, AT(host), 0, 0 },
	{},
};

static Node *mark_as_own(Node *node)
{
	node->mapping |= HOSTS_OWN_MAPPING;
	for (guint i = 0; i < node->children->len; i++)
		mark_as_own(node->children->pdata[i]);
	return node;
}

static gboolean add_file(Config *config, const char *path, GError **error)
{
	Node *file = document_read(path, error);

	if (!file)
		return FALSE;
	g_ptr_array_add(config->layers, mark_as_own(file));
	g_ptr_array_add(config->files, g_strdup(path));
	return TRUE;
}

static gboolean add_script(Config *config, const char *path, GError **error)
{
	g_autofree char *text = text_file_read(path, error);

	g_ptr_array_add(config->files, g_strdup(path));
	return text && scripts_add(config->own_scripts, path, text, error);
}

static gboolean is_script(const char *path)
{
	return !g_ascii_strcasecmp(strrchr(path, '.'), SCRIPT_SUFFIX);
}

/* Editors and dpkg leave files of other names there. */
static gboolean add_folder(Config *config, const char *folder, GError **error)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GDir) listing = NULL;

	if (!g_file_test(folder, G_FILE_TEST_EXISTS))
		return TRUE;
	listing = g_dir_open(folder, 0, error);
	for (const char *name; listing && (name = g_dir_read_name(listing));)
		if (g_regex_match_simple("^[^.].*\\.(ya?ml|bt)$", name, G_REGEX_RAW | G_REGEX_CASELESS, 0))
			g_ptr_array_add(paths, g_build_filename(folder, name, NULL));

	if (paths->len > MAX_DROPPED_FILES)
		return error_usage(error, "%s has more files than the limit of %d", folder, MAX_DROPPED_FILES);
	g_ptr_array_sort(paths, text_compare_pointers);
	for (guint i = 0; i < paths->len; i++)
		if (!(is_script(paths->pdata[i]) ? add_script : add_file)(config, paths->pdata[i], error))
			return FALSE;
	return listing != NULL;
}

static gboolean read_layers(Config *config, const struct config_origin *origin, GError **error)
{
	const char *path = origin->path ?: DEFAULT_CONFIG;
	g_autofree char *parent = g_path_get_dirname(path), *folder = g_build_filename(parent, "conf.d", NULL);

	if ((origin->path || g_file_test(path, G_FILE_TEST_EXISTS)) && !add_file(config, path, error))
		return FALSE;
	if (!add_folder(config, folder, error))
		return FALSE;
	for (guint i = 0; origin->overrides && i < origin->overrides->len; i++)
		g_ptr_array_add(config->layers, node_copy(origin->overrides->pdata[i]));
	return TRUE;
}

static Node *merge_layers(const Config *config, GError **error)
{
	g_autoptr(Node) top = document_parse("the defaults", defaults, error);
	g_autoptr(Node) handed = config->handout ? handout_read(config->handout, error) : NULL;

	if (config->handout && (!handed || !node_overlay(top, handed, error)))
		return NULL;
	for (guint i = 0; i < config->layers->len; i++)
		if (!node_overlay(top, config->layers->pdata[i], error))
			return NULL;
	return g_steal_pointer(&top);
}

static gboolean check_settings(Config *config, const Node *top, GError **error)
{
	const char *listen = config->metrics.listen, *source = config->capture.source;
	const struct group *group = config->control.group ? getgrnam(config->control.group) : NULL;
	g_autoptr(GSocketConnectable) address = listen ? g_network_address_parse(listen, 0, NULL) : NULL;

	if (config->control.group && !group)
		return node_fail(node_find(node_find(top, "control"), "group"), error,
				 "is '%s', and there is no such group", config->control.group);
	config->control.gid = group ? group->gr_gid : (gid_t)-1;

	if (listen && (!address || !g_network_address_get_port(G_NETWORK_ADDRESS(address)) ||
		       !g_hostname_is_ip_address(g_network_address_get_hostname(G_NETWORK_ADDRESS(address)))))
		return node_fail(node_find(node_find(top, "metrics"), "listen"), error,
				 "takes an address and a port, such as 127.0.0.1:7471, not '%s'", listen);
	if (config->host && strlen(config->host) > MAX_HOST_BYTES)
		return node_fail(node_find(top, "host"), error, "takes a name of up to %d bytes", MAX_HOST_BYTES);
	if (source && g_ascii_strcasecmp(source, SOURCE_MODULE) != 0 && g_ascii_strcasecmp(source, SOURCE_PERF) != 0)
		return node_fail(node_find(node_find(top, "capture"), "source"), error,
				 "takes module or perf, not '%s'", source);
	return TRUE;
}

static gboolean read_servers(Config *config, const Node *top, GError **error)
{
	return server_settings_read_collector(&config->collector, node_find(top, "collector"), error) &&
	       server_settings_read_export(&config->otlp, node_find(top, "otlp"), error) &&
	       server_settings_read_export(&config->pyroscope, node_find(top, "pyroscope"), error);
}

static Config *create(const Config *base)
{
	Config *config = g_atomic_rc_box_new0(Config);

	config->files = base ? g_ptr_array_ref(base->files) : g_ptr_array_new_with_free_func(g_free);
	config->layers =
		base ? g_ptr_array_ref(base->layers) : g_ptr_array_new_with_free_func((GDestroyNotify)node_destroy);
	config->own_scripts = base ? g_ptr_array_ref(base->own_scripts) : scripts_create();
	config->scripts = scripts_create();
	config->flags = base ? g_strdupv(base->flags) : NULL;
	return config;
}

/* Only a collector, as it checks what it hands out, has a handout and no collector. */
static gboolean gather_scripts(Config *config, GError **error)
{
	gboolean takes_texts = !config->collector.url || config->collector.takes_scripts;

	for (guint i = 0; i < config->own_scripts->len; i++)
		g_ptr_array_add(config->scripts, script_text_copy(config->own_scripts->pdata[i]));
	return !config->handout || handout_add_scripts(config->handout, takes_texts, config->scripts, error);
}

static gboolean read_settings(Config *config, GError **error)
{
	g_autoptr(Node) top = merge_layers(config, error);

	config->budget.counters = COUNTERS_AS_PROBED;
	config->budget.memory_bytes = (256 + 8 * (guint64)get_nprocs()) * KIB * KIB;
	if (!top || !fields_read(top, (const struct field *[]){ top_fields, NULL }, config, error))
		return FALSE;

	for (gsize i = 0; i < G_N_ELEMENTS(sections); i++) {
		const Node *map = node_find(top, sections[i].key);

		if (map && !fields_read(map, (const struct field *[]){ sections[i].fields, NULL }, config, error))
			return FALSE;
	}
	if (!check_settings(config, top, error) || !read_servers(config, top, error) ||
	    !gather_scripts(config, error) || !recipes_read(config, top, error))
		return FALSE;
	if (config->flags)
		recipes_replace(config, config->flags);
	return TRUE;
}

Config *config_load(const struct config_origin *origin, GError **error)
{
	g_autoptr(Config) config = create(NULL);

	config->flags = g_strdupv(origin->flags);
	return read_layers(config, origin, error) && read_settings(config, error) ? g_steal_pointer(&config) : NULL;
}

Config *config_with_handout(const Config *base, GBytes *handout, GError **error)
{
	g_autoptr(Config) config = create(base);

	if (handout && (!base || (base->collector.url && base->collector.takes_config)))
		config->handout = g_bytes_ref(handout);
	return read_settings(config, error) ? g_steal_pointer(&config) : NULL;
}

Config *config_ref(Config *config)
{
	return g_atomic_rc_box_acquire(config);
}

static void clear_config(void *data)
{
	Config *config = data;

	for (gsize i = 0; i < G_N_ELEMENTS(sections); i++)
		fields_clear(sections[i].fields, config);
	fields_clear(top_fields, config);
	server_settings_clear(&config->collector);
	server_settings_clear(&config->otlp);
	server_settings_clear(&config->pyroscope);
	g_clear_pointer(&config->services, g_ptr_array_unref);
	g_clear_pointer(&config->recipes, g_ptr_array_unref);
	g_clear_pointer(&config->triggers, g_ptr_array_unref);
	g_ptr_array_unref(config->files);
	g_ptr_array_unref(config->layers);
	g_ptr_array_unref(config->scripts);
	g_ptr_array_unref(config->own_scripts);
	g_bytes_unref(config->handout);
	g_strfreev(config->flags);
}

void config_unref(Config *config)
{
	g_atomic_rc_box_release_full(config, clear_config);
}

/* Each begins with its name. */
static const void *find_named(const GPtrArray *all, const char *name)
{
	for (guint i = 0; i < all->len; i++)
		if (node_keys_equal(*(char **)all->pdata[i], name))
			return all->pdata[i];
	return NULL;
}

const char *config_host_name(const Config *config)
{
	struct utsname kernel;

	return config->host ?: uname(&kernel) ? "" : g_intern_string(kernel.nodename);
}

const struct service *config_find_service(const Config *config, const char *name)
{
	return find_named(config->services, name);
}

const struct recipe *config_find_recipe(const Config *config, const char *name)
{
	return find_named(config->recipes, name);
}

gboolean config_is_overridden(const Config *config, const char *name, const struct service *service)
{
	g_autofree char *override = g_strconcat(service->name, "/", name, NULL);

	return config_find_recipe(config, override) != NULL;
}
