// SPDX-License-Identifier: GPL-2.0
#include "daemon/policy/schema_plan.h"
#include "daemon/sinks/spool.h"
#include "daemon/symbolize/offline.h"
#include "lib/error.h"
#include "lib/quantity.h"
#include "lib/read/files.h"
#include "tools/cli/commands.h"
#include "tools/cli/control_client.h"
#include "tools/cli/presenter_flags.h"

#define DEFAULT_SINCE "10m"

/* Which batches are wanted, and what was found. */
struct search {
	gint64 since_unix_ns, until_unix_ns;
	const char *run; /* NULL for the schedule's */
	guint64 batches;

	const GPtrArray *folders;  /* each that has named batches, and then its pending one */
	gboolean is_pending;	   /* the folder that is being read */
	Offline *offline;	   /* NULL until a raw batch is met */
	const SchemaPlan *schemas; /* NULL if they cannot be read */
};

static void begin_folder(const char *path, void *data)
{
	struct search *search = data;
	guint index;

	search->is_pending =
		g_ptr_array_find_with_equal_func((GPtrArray *)search->folders, path, g_str_equal, &index) && index % 2;
}

/* Does what the daemon has yet to do, so that a batch's age does not change the answer. */
static void finish_raw(struct search *search, Profile *batch)
{
	search->offline = search->offline ?: offline_create(NULL, TRUE, NULL);
	offline_index_all(search->offline, batch);
	offline_name(search->offline, batch);
	if (search->schemas)
		schema_plan_apply(search->schemas, batch);
}

static gboolean admits(Profile *batch, void *data)
{
	struct search *search = data;
	gint64 middle = batch->start_unix_ns + (gint64)(batch->duration_ns / 2);

	if (middle < search->since_unix_ns || middle >= search->until_unix_ns)
		return FALSE;
	if (search->run && g_ascii_strcasecmp(search->run, profile_label_text(batch, 0, LABEL_RUN)) != 0 &&
	    g_ascii_strcasecmp(search->run, profile_label_text(batch, 0, LABEL_STARTED_BY)) != 0)
		return FALSE;

	search->batches++;
	if (search->is_pending)
		finish_raw(search, batch);
	return TRUE;
}

/* A raw batch that has been named meanwhile is in both places, and the first that is read counts. */
static void add_spool(GPtrArray *paths, const char *folder)
{
	g_ptr_array_add(paths, g_strdup(folder));
	g_ptr_array_add(paths, g_build_filename(folder, SPOOL_PENDING, NULL));
}

static Profile *read_spool(Selection *selection, const char *folder, struct search *search, GError **error)
{
	g_autoptr(GPtrArray) folders = g_ptr_array_new_null_terminated(4, g_free, TRUE);
	g_autofree char *others = g_build_filename(folder, SPOOL_RUNS, NULL);
	g_autoptr(GDir) listing = g_dir_open(folder, 0, error);
	g_autoptr(Profile) profile = NULL;
	g_autoptr(SchemaPlan) schemas = NULL;
	g_autoptr(GError) fault = NULL;

	if (!listing) {
		g_prefix_error(error, "cannot read the spool, which takes root and a kstrobed that has run: ");
		return NULL;
	}
	add_spool(folders, folder);
	if (search->run)
		add_spool(folders, others);
	search->folders = folders;
	search->schemas = schemas = schema_plan_load(folder, &fault);
	if (!schemas)
		notice("raw batches lack the config's schemas: %s", fault->message);

	selection->reading = (struct reading){ admits, search, search->since_unix_ns, begin_folder };
	profile = selection_read_files(selection, (const char *const *)folders->pdata, error);
	g_clear_pointer(&search->offline, offline_destroy);
	if (profile && !search->batches) {
		error_failed(error, "%s has no batch of that time%s; `kstrobe status` shows what runs", folder,
			     search->run ? " and run" : "");
		return NULL;
	}
	if (profile && schemas)
		schema_plan_note_unknown_keys(schemas, profile);
	return g_steal_pointer(&profile);
}

static gboolean parse_ago(const char *flag, const char *text, gint64 *unix_ns, GError **error)
{
	guint64 ago_ns;

	if (!quantity_parse_duration(flag, text, &ago_ns, error))
		return FALSE;
	*unix_ns = MAX(g_get_real_time() * 1000 - (gint64)ago_ns, 1);
	return TRUE;
}

/* A daemon that does not answer is no reason to fail, since that is when its spool is needed most. */
static const char *find_spool(const char *socket, MessagePool *pool)
{
	const Kstrobe__V1__Status *status = control_client_status(socket, pool, NULL);
	g_autoptr(Config) config = status ? NULL : config_load(&(struct config_origin){}, NULL);

	return status ? status->folder : g_intern_string(config ? config->spool.folder : DEFAULT_SPOOL);
}

int command_query(int argc, char **argv, GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new("query");
	g_autofree char *since = NULL, *until = NULL, *run = NULL, *folder = NULL, *socket = NULL;
	struct search search = { .until_unix_ns = G_MAXINT64 };
	g_autoptr(MessagePool) pool = message_pool_create();
	g_auto(Presenter) presenter = { 0 };
	g_autoptr(Profile) profile = NULL;
	const GOptionEntry options[] = {
		{ "since", 0, 0, G_OPTION_ARG_STRING, &since, "From this long ago; the default is " DEFAULT_SINCE,
		  "DURATION" },
		{ "until", 0, 0, G_OPTION_ARG_STRING, &until, "Up to this long ago", "DURATION" },
		{ "run", 0, 0, G_OPTION_ARG_STRING, &run,
		  "One profile or trigger, or all runs by `request` or by `trigger`; the default is all profiles",
		  "NAME" },
		{ "dir", 0, 0, G_OPTION_ARG_FILENAME, &folder, "The spool; the default is the daemon's", "FOLDER" },
		{ "socket", 0, 0, G_OPTION_ARG_FILENAME, &socket, "The default is " DEFAULT_CONTROL_SOCKET, "PATH" },
		{ 0 },
	};

	g_option_context_set_summary(context, "Shows what kstrobed has recorded on this host, as report does.");
	g_option_context_add_main_entries(context, options, NULL);
	presenter_add_options(&presenter, context);
	presenter_add_file_options(&presenter, context);
	if (!g_option_context_parse(context, &argc, &argv, error) || !presenter_prepare(&presenter, error) ||
	    !parse_ago("--since", since ?: DEFAULT_SINCE, &search.since_unix_ns, error) ||
	    (until && !parse_ago("--until", until, &search.until_unix_ns, error)))
		return COMMAND_ERROR;
	if (argc > 1)
		error_usage(error,
			    "query takes no argument '%s'; --where takes a condition, and `kstrobe report` files",
			    argv[1]);
	else if (search.until_unix_ns <= search.since_unix_ns)
		error_usage(error, "--until must be less than --since, since both count back from now");
	if (*error)
		return COMMAND_ERROR;

	search.run = run;
	profile = read_spool(presenter.selection, folder ?: find_spool(socket ?: DEFAULT_CONTROL_SOCKET, pool), &search,
			     error);
	return profile && presenter_write(&presenter, profile, error) ? 0 : COMMAND_ERROR;
}
