// SPDX-License-Identifier: GPL-2.0
#include "tools/cli/spool_query.h"

#include "daemon/policy/schema_plan.h"
#include "daemon/sinks/spool.h"
#include "daemon/symbolize/offline.h"
#include "lib/error.h"
#include "lib/read/files.h"
#include "tools/cli/control_client.h"

/* Which batches are wanted, and what was found. */
struct search {
	gint64 since_unix_ns, until_unix_ns;
	const char *run; /* NULL for the schedule's */
	guint64 batches;

	const GPtrArray *folders;  /* each pending one, and then that of its named batches */
	gboolean is_pending;	   /* the folder that is being read */
	Offline *offline;	   /* NULL until a raw batch is met */
	const SchemaPlan *schemas; /* NULL if they cannot be read */
};

static void begin_folder(const char *path, void *data)
{
	struct search *search = data;
	guint index;

	search->is_pending =
		g_ptr_array_find_with_equal_func((GPtrArray *)search->folders, path, g_str_equal, &index) &&
		index % 2 == 0;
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
	gint64 middle = middle_unix_ns(batch->start_unix_ns, batch->duration_ns);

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

/* A batch leaves pending/ only once it is stored, so in this order none is missed. Of two copies, the first counts. */
static void add_spool(GPtrArray *paths, const char *folder)
{
	g_ptr_array_add(paths, g_build_filename(folder, SPOOL_PENDING, NULL));
	g_ptr_array_add(paths, g_strdup(folder));
}

/* A format that shows one series takes the first, which must not depend on the run that a range begins with. */
static int put_cpu_first(const void *a, const void *b)
{
	const struct series *first = *(struct series *const *)a, *second = *(struct series *const *)b;

	return g_str_equal(second->profiler, PROFILER_CPU) - g_str_equal(first->profiler, PROFILER_CPU);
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

	selection->reading = (struct file_reading){ admits, search, search->since_unix_ns, begin_folder };
	profile = selection_read_files(selection, (const char *const *)folders->pdata, error);
	g_clear_pointer(&search->offline, offline_destroy);
	if (!profile)
		return NULL;
	if (!search->batches) {
		g_set_error(error, KSTROBE_ERROR, KSTROBE_ERROR_NO_BATCH,
			    "%s has no batch of that time%s; `kstrobe status` shows what runs", folder,
			    search->run ? " and run" : "");
		return NULL;
	}
	g_ptr_array_sort(profile->series, put_cpu_first);
	if (schemas)
		schema_plan_note_unknown_keys(schemas, profile);
	return g_steal_pointer(&profile);
}

/* A daemon that does not answer is no reason to fail, since that is when its spool is needed most. */
static const char *find_spool(const char *socket, MessagePool *pool)
{
	const Kstrobe__V1__Status *status = control_client_status(socket, pool, NULL);
	g_autoptr(Config) config = status ? NULL : config_load(&(struct config_origin){}, NULL);

	return status ? status->folder : g_intern_string(config ? config->spool.folder : DEFAULT_SPOOL);
}

Profile *spool_query(const char *folder, const char *socket, Selection *selection, struct time_range range,
		     const char *run, GError **error)
{
	g_autoptr(MessagePool) pool = message_pool_create();
	struct search search = { .since_unix_ns = range.since_unix_ns,
				 .until_unix_ns = range.until_unix_ns,
				 .run = run };

	return read_spool(selection, folder ?: find_spool(socket ?: DEFAULT_CONTROL_SOCKET, pool), &search, error);
}
