// SPDX-License-Identifier: GPL-2.0
#include "daemon/policy/fleet/handout.h"

#include "daemon/policy/config.h"
#include "daemon/policy/fields.h"
#include "daemon/profilers/targets.h"
#include "kstrobe/v1/fleet.pb-c.h"
#include "lib/error.h"
#include "lib/protobuf.h"
#include "lib/quantity.h"
#include "lib/read/text_file.h"
#include "lib/schema/schema.h"

#define DIGEST_DIGITS 16
#define MAX_FLAGS     256

/* No budget counts the looking for services and the reading of triggers' conditions. */
#define MAX_SERVICES 256
#define MAX_PROFILES 512
#define MAX_TRIGGERS 64
#define MAX_SCRIPTS  256

#define NAME_A_LIBRARY "name a library, as in libc:NAME, or a target and NAME alone"

static const char *const sections[] = { "profiles", "services", "triggers", "schemas", "scripts", NULL };

static void add_entries(GPtrArray *maps, const Node *section)
{
	if (section && section->kind == NODE_MAP)
		g_ptr_array_extend(maps, section->children, NULL, NULL);
}

/* The nodes with @key: the top's, and those of each service, profile and trigger. */
static GPtrArray *find_settings(Node *top, const char *key)
{
	g_autoptr(GPtrArray) maps = g_ptr_array_new();
	GPtrArray *found = g_ptr_array_new();

	g_ptr_array_add(maps, top);
	add_entries(maps, node_find(top, "services"));
	for (guint i = 0, owners = maps->len; i < owners; i++)
		add_entries(maps, node_find(maps->pdata[i], "profiles"));
	add_entries(maps, node_find(top, "triggers"));

	for (guint i = 0; i < maps->len; i++)
		if (node_find(maps->pdata[i], key))
			g_ptr_array_add(found, node_find(maps->pdata[i], key));
	return found;
}

static gboolean enclose_file(GPtrArray *files, const char *name, const char *folder, MessagePool *pool, GError **error)
{
	g_autofree char *path = g_canonicalize_filename(name, folder), *text = NULL;
	Kstrobe__V1__Handout__File *file;

	for (guint i = 0; i < files->len; i++)
		if (g_str_equal(((Kstrobe__V1__Handout__File *)files->pdata[i])->name, name))
			return TRUE;
	text = text_file_read(path, error);
	if (!text)
		return FALSE;

	file = message_pool_message(pool, &kstrobe__v1__handout__file__descriptor);
	file->name = message_pool_text(pool, name);
	file->text = message_pool_text(pool, text);
	g_ptr_array_add(files, file);
	return TRUE;
}

static gboolean enclose_schemas(GPtrArray *files, Node *top, const char *folder, MessagePool *pool, GError **error)
{
	g_autoptr(GPtrArray) lists = find_settings(top, "schemas");

	for (guint i = 0; i < lists->len; i++) {
		const Node *list = lists->pdata[i];
		g_auto(GStrv) names = fields_read_texts(list, NULL);

		for (char **name = names; name && *name; name++) {
			if (!schema_is_shipped(*name) && !enclose_file(files, *name, folder, pool, error)) {
				g_prefix_error(error, "%s: ", list->name);
				return FALSE;
			}
		}
	}
	return TRUE;
}

static gboolean enclose_scripts(GPtrArray *files, const Node *list, const char *folder, MessagePool *pool,
				GError **error)
{
	g_auto(GStrv) names = fields_read_texts(list, error);

	if (names && *names && !folder)
		return node_fail(list, error, "names files, so it needs a config that is a file, in fleet.config");
	for (char **name = names; name && *name; name++) {
		if (!enclose_file(files, *name, folder, pool, error)) {
			g_prefix_error(error, "%s: ", list->name);
			return FALSE;
		}
	}
	return names != NULL;
}

GBytes *handout_pack(const char *name, const char *text, const char *folder, GError **error)
{
	g_autoptr(MessagePool) pool = message_pool_create();
	g_autoptr(GPtrArray) files = g_ptr_array_new(), scripts = g_ptr_array_new();
	g_autoptr(Node) top = document_parse(name, text, error);
	Kstrobe__V1__Handout__File config = KSTROBE__V1__HANDOUT__FILE__INIT;
	Kstrobe__V1__Handout handout = KSTROBE__V1__HANDOUT__INIT;

	if (!top || (folder && !enclose_schemas(files, top, folder, pool, error)))
		return NULL;
	if (node_find(top, "scripts") && !enclose_scripts(scripts, node_find(top, "scripts"), folder, pool, error))
		return NULL;
	config.name = (char *)name;
	config.text = (char *)text;
	handout.config = &config;
	handout.schemas = (Kstrobe__V1__Handout__File **)files->pdata;
	handout.n_schemas = files->len;
	handout.scripts = (Kstrobe__V1__Handout__File **)scripts->pdata;
	handout.n_scripts = scripts->len;

	if (protobuf_c_message_get_packed_size(&handout.base) <= HANDOUT_MAX_BYTES)
		return message_pack(&handout.base);
	error_usage(error, "%s and its files are larger than the limit of %u MiB", name, HANDOUT_MAX_BYTES >> 20);
	return NULL;
}

static gboolean is_section(const char *key)
{
	for (const char *const *section = sections; *section; section++)
		if (node_keys_equal(*section, key))
			return TRUE;
	return FALSE;
}

static guint count_entries(const Node *section)
{
	return section ? section->children->len : 0;
}

static gboolean check_counts(Node *top, GError **error)
{
	g_autoptr(GPtrArray) sections_of_profiles = find_settings(top, "profiles");
	guint profiles = 0;

	for (guint i = 0; i < sections_of_profiles->len; i++)
		profiles += count_entries(sections_of_profiles->pdata[i]);
	return (count_entries(node_find(top, "services")) <= MAX_SERVICES && profiles <= MAX_PROFILES &&
		count_entries(node_find(top, "triggers")) <= MAX_TRIGGERS) ||
	       node_fail(top, error, "is past the limit of %d services, %d profiles and %d triggers from a collector",
			 MAX_SERVICES, MAX_PROFILES, MAX_TRIGGERS);
}

static gboolean check_functions(Node *top, GError **error)
{
	g_autoptr(GPtrArray) lists = find_settings(top, "function");

	for (guint i = 0; i < lists->len; i++) {
		g_auto(GStrv) patterns = fields_read_texts(lists->pdata[i], NULL);

		if (targets_name_a_path(patterns))
			return node_fail(lists->pdata[i], error,
					 "cannot have a path in a collector's config; " NAME_A_LIBRARY);
	}
	return TRUE;
}

static gboolean check_bounds(Node *top, GError **error)
{
	g_autoptr(GPtrArray) priorities = find_settings(top, "priority");

	for (guint i = 0; i < top->children->len; i++)
		if (!is_section(((const Node *)top->children->pdata[i])->key))
			return node_fail(top->children->pdata[i], error,
					 "cannot come from a collector; it hands out profiles, services, triggers, "
					 "schemas and scripts");

	for (guint i = 0; i < priorities->len; i++) {
		const Node *node = priorities->pdata[i];
		gint64 priority;

		if (quantity_parse_exact(node->text, &priority) && priority > REQUEST_PRIORITY)
			return node_fail(node, error, "cannot be above %d in a collector's config", REQUEST_PRIORITY);
	}
	return check_functions(top, error) && check_counts(top, error);
}

static void mark_nodes(Node *node, GHashTable *enclosures)
{
	node->enclosures = g_hash_table_ref(enclosures);
	for (guint i = 0; i < node->children->len; i++)
		mark_nodes(node->children->pdata[i], enclosures);
}

Node *handout_read(GBytes *handout, GError **error)
{
	g_autoptr(GHashTable) enclosures = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	g_autoptr(MessagePool) pool = message_pool_create();
	const Kstrobe__V1__Handout *message =
		message_pool_unpack_bytes(pool, &kstrobe__v1__handout__descriptor, handout, NULL);
	g_autoptr(Node) top = NULL;

	if (!message || !message->config || g_bytes_get_size(handout) > HANDOUT_MAX_BYTES) {
		error_failed(error, "the collector's config is not a kstrobe.v1.Handout of up to %u MiB",
			     HANDOUT_MAX_BYTES >> 20);
		return NULL;
	}
	top = document_parse(message->config->name, message->config->text, error);
	if (!top || !check_bounds(top, error))
		return NULL;

	for (gsize i = 0; i < message->n_schemas; i++)
		g_hash_table_insert(enclosures, g_strdup(message->schemas[i]->name),
				    g_utf8_make_valid(message->schemas[i]->text, -1));
	g_ptr_array_remove(top->children, node_find(top, "scripts"));
	mark_nodes(top, enclosures);
	return g_steal_pointer(&top);
}

gboolean handout_add_scripts(GBytes *handout, gboolean takes_texts, GPtrArray *scripts, GError **error)
{
	g_autoptr(MessagePool) pool = message_pool_create();
	g_autoptr(GPtrArray) handed = scripts_create();
	const Kstrobe__V1__Handout *message =
		message_pool_unpack_bytes(pool, &kstrobe__v1__handout__descriptor, handout, NULL);

	if (!message || message->n_scripts > MAX_SCRIPTS)
		return error_usage(error, "a collector's config may have up to %d scripts", MAX_SCRIPTS);
	for (gsize i = 0; i < message->n_scripts; i++) {
		const Kstrobe__V1__Handout__File *file = message->scripts[i];
		g_autofree char *text = g_utf8_make_valid(file->text, -1);

		if (!scripts_add(handed, file->name, takes_texts ? text : NULL, error))
			return FALSE;
	}
	for (guint i = 0; i < handed->len; i++)
		if (!scripts_find(scripts, ((const struct script_text *)handed->pdata[i])->name))
			g_ptr_array_add(scripts, script_text_copy(handed->pdata[i]));
	return TRUE;
}

char *handout_digest(GBytes *handout)
{
	g_autofree char *whole = handout ? g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, handout) : NULL;

	return g_strndup(whole ?: "", DIGEST_DIGITS);
}

gboolean handout_check_run(char *const *flags, const char *service, guint64 duration_ns, guint64 priority,
			   GError **error)
{
	g_auto(SamplingFlags) trial;
	const struct capture_options *capture = &trial.options.capture;

	sampling_flags_init(&trial, 1, NS_PER_SECOND);
	if (priority > REQUEST_PRIORITY || duration_ns < MIN_WINDOW_NS || duration_ns > 24 * 3600 * NS_PER_SECOND ||
	    g_strv_length((char **)flags) > MAX_FLAGS)
		return error_usage(error,
				   "a run that is asked for over HTTP has a priority up to %d, a duration from 100ms "
				   "to 24h, and up to %d flags",
				   REQUEST_PRIORITY, MAX_FLAGS);
	if (!sampling_flags_parse_list(&trial, flags, error))
		return FALSE;
	if (capture->cgroups)
		return error_usage(error, "a path cannot be asked for over HTTP; use --service in place of --cgroup");
	if (targets_name_a_path(trial.options.targets.functions))
		return error_usage(error, "a path cannot be asked for over HTTP; " NAME_A_LIBRARY);
	if (capture->source)
		return error_usage(error, "--source cannot be asked for over HTTP; each host's config says that");
	return !*service || (!trial.whole_system && !capture->pids->len) ||
	       error_usage(error, "--service, -a and -p each say what to sample; give one of them");
}
