// SPDX-License-Identifier: GPL-2.0
#include "daemon/probes/finder.h"

#include <stdint.h>
#include <string.h>
#include <unistd.h>

#include "daemon/probes/file_search.h"
#include "daemon/probes/kernel_functions.h"
#include "daemon/probes/tracefs.h"
#include "daemon/symbolize/index_maker.h"
#include "lib/error.h"

#define MAX_LINKED_FILES 512

struct site_finder {
	IndexMaker *maker;
	GHashTable *files;    /* "DEVICE:INODE" -> ProbedFile, so that each is open once, whatever its names */
	GHashTable *listings; /* "FILE:KIND:PATTERN" -> GBytes */
	enum job_kind function_job;
};

struct search {
	SiteFinder *finder;
	pid_t pid;
	enum site_kind kind;
	const char *pattern;
	GPtrArray *files;     /* the finder's, each once */
	gboolean adds_needed; /* until there are too many */
};

SiteFinder *site_finder_create(void)
{
	SiteFinder *finder = g_new(SiteFinder, 1);

	*finder = (SiteFinder){
		index_maker_create(NULL),
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)probed_file_unref),
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref),
		JOB_FUNCTIONS,
	};
	return finder;
}

void site_finder_destroy(SiteFinder *finder)
{
	index_maker_destroy(finder->maker);
	g_hash_table_unref(finder->files);
	g_hash_table_unref(finder->listings);
	g_free(finder);
}

void site_finder_seek_exits(SiteFinder *finder, gboolean seeks)
{
	const char *choice = g_getenv("KSTROBE_RETURNS") ?: "";

	finder->function_job = seeks && g_ascii_strcasecmp(choice, "trampoline") ? JOB_EXITS : JOB_FUNCTIONS;
}

GPtrArray *site_finder_tracepoints(SiteFinder *finder G_GNUC_UNUSED, const char *category, const char *name,
				   GError **error)
{
	return tracefs_find_tracepoints(category, name, error);
}

GPtrArray *site_finder_kernel_functions(SiteFinder *finder G_GNUC_UNUSED, const char *pattern, GError **error)
{
	return kernel_functions_find(pattern, error);
}

static void add_file(const struct search *search, ProbedFile *file)
{
	g_autofree char *key = NULL;
	struct stat status = {};
	ProbedFile *known;

	fstat(file->fd, &status);
	key = g_strdup_printf("%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
	known = g_hash_table_lookup(search->finder->files, key);
	if (!known)
		g_hash_table_insert(search->finder->files, g_steal_pointer(&key), known = probed_file_ref(file));
	if (!g_ptr_array_find(search->files, known, NULL))
		g_ptr_array_add(search->files, known);
}

static enum job_kind job_of(const struct search *search)
{
	return search->kind == SITE_USDT ? JOB_USDTS : search->finder->function_job;
}

static GBytes *ask_indexer(const struct search *search, const ProbedFile *file, GError **error)
{
	HeldFile held = { .path = file->path, .fd = file->fd, .root = file_search_open_root(search->pid) };
	g_autofree char *problem = NULL;
	GBytes *listing;

	fstat(file->fd, &held.status);
	listing = index_maker_list_sites(search->finder->maker, &held, job_of(search), search->pattern, &problem);
	if (held.root >= 0)
		close(held.root);
	if (!listing)
		error_failed(error, "cannot read %s: %s", file->path, problem);
	return listing;
}

static GBytes *find_listing(const struct search *search, const ProbedFile *file, GError **error)
{
	g_autofree char *key = g_strdup_printf("%d:%d:%s", file->fd, job_of(search), search->pattern);
	GBytes *listing = g_hash_table_lookup(search->finder->listings, key);

	if (!listing && (listing = ask_indexer(search, file, error)))
		g_hash_table_insert(search->finder->listings, g_steal_pointer(&key), listing);
	return listing;
}

/* The worker is not trusted either. */
static gboolean read_row(const char **at, const char *end, struct site_row *row, const char *texts[static SITE_TEXTS])
{
	if ((gsize)(end - *at) < sizeof(*row))
		return FALSE;
	memcpy(row, *at, sizeof(*row));
	*at += sizeof(*row);
	for (guint i = 0; i < SITE_TEXTS; i++) {
		const char *zero = memchr(*at, 0, end - *at);

		if (!zero)
			return FALSE;
		texts[i] = *at;
		*at = zero + 1;
	}
	return TRUE;
}

static void take_exit_row(Site *site, const struct site_row *row, const char *text)
{
	if (row->kind == ROW_REFUSAL && !site->refusal) {
		site->refusal = g_strdup(text);
	} else if (row->kind == ROW_EXITS && !site->exits) {
		site->exits = g_array_new(FALSE, FALSE, sizeof(struct site_exit));
		site->caveat = *text ? g_strdup(text) : NULL;
	} else if (row->kind == ROW_DEPARTS_FROM_C) {
		site->departs_from_c = TRUE;
	} else if (row->kind >= ROW_ARRIVAL && row->kind <= ROW_DEPARTURE && site->exits) {
		g_array_append_vals(site->exits, &(struct site_exit){ row->offset, row->kind - ROW_ARRIVAL }, 1);
	}
}

static void add_needed(struct search *search, const ProbedFile *user, const char *name, const char *run_path)
{
	g_autoptr(ProbedFile) needed = file_search_needed(user, name, run_path);

	if (needed)
		add_file(search, needed);
	if (search->files->len <= MAX_LINKED_FILES)
		return;
	g_ptr_array_set_size(search->files, MAX_LINKED_FILES);
	search->adds_needed = FALSE;
	notice("only the first %d files of the command were searched for '%s'; name any other as FILE:NAME",
	       MAX_LINKED_FILES, search->pattern);
}

static void take_row(struct search *search, ProbedFile *file, const struct site_row *row, const char *const *texts,
		     GPtrArray *sites)
{
	Site *site;

	if (row->kind == ROW_GO) {
		file->is_go = TRUE;
	} else if (row->kind >= ROW_REFUSAL) {
		if (sites->len)
			take_exit_row(sites->pdata[sites->len - 1], row, texts[TEXT_NAME]);
	} else if (row->kind != ROW_NEEDED) {
		site = site_create(search->kind, file, texts[TEXT_GROUP], texts[TEXT_NAME], texts[TEXT_SYMBOL]);
		site->offset = row->offset;
		site->semaphore = row->semaphore;
		site->arguments = g_strdup(texts[TEXT_ARGUMENTS]);
		site->is_part = row->kind == ROW_PART;
		g_ptr_array_add(sites, site);
	} else if (search->adds_needed) {
		add_needed(search, file, texts[TEXT_NAME], texts[TEXT_GROUP]);
	}
}

static GPtrArray *read_files(struct search *search, GError **error)
{
	g_autoptr(GPtrArray) sites = site_array_create();

	for (guint i = 0; i < search->files->len; i++) {
		ProbedFile *file = search->files->pdata[i];
		GBytes *listing = find_listing(search, file, error);
		const char *at, *end, *texts[SITE_TEXTS];
		struct site_row row;

		if (!listing)
			return NULL;
		at = g_bytes_get_data(listing, NULL) ?: "";
		for (end = at + g_bytes_get_size(listing); read_row(&at, end, &row, texts);)
			take_row(search, file, &row, texts, sites);
	}
	return site_array_sort(g_steal_pointer(&sites));
}

/* glibc 2.34 moved the code of these into libc, where the loader now finds it, and left them as shells. */
static gboolean has_moved_to_libc(const ProbedFile *file)
{
	static const char *const shells[] = { "libpthread.so.0", "libdl.so.2",	"librt.so.1",
					      "libutil.so.1",	 "libanl.so.1", NULL };

	return g_strv_contains(shells, basename(file->path));
}

static GPtrArray *search_named(SiteFinder *finder, pid_t pid, const char *name, enum site_kind kind,
			       const char *pattern, GError **error)
{
	g_autoptr(GPtrArray) found = file_search(pid, name), files = g_ptr_array_new(), sites = NULL;
	g_autoptr(ProbedFile) libc = NULL;
	struct search search = { finder, pid, kind, pattern, files, FALSE };

	if (!found->len) {
		g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT,
			    "'%s' names no program or library of this machine that can be read", name);
		return NULL;
	}
	for (guint i = 0; i < found->len; i++)
		add_file(&search, found->pdata[i]);
	sites = read_files(&search, error);
	if (!sites || sites->len || found->len > 1 || !has_moved_to_libc(found->pdata[0]))
		return g_steal_pointer(&sites);

	libc = file_search_beside(pid, found->pdata[0], "libc.so.6");
	if (libc)
		add_file(&search, libc);
	return read_files(&search, error);
}

GPtrArray *site_finder_functions(SiteFinder *finder, pid_t pid, const char *file, const char *pattern, GError **error)
{
	return search_named(finder, pid, file, SITE_USER, pattern, error);
}

GPtrArray *site_finder_usdts(SiteFinder *finder, pid_t pid, const char *file, const char *provider, const char *name,
			     GError **error)
{
	g_autofree char *pattern = g_strconcat(provider, ":", name, NULL);

	return search_named(finder, pid, file, SITE_USDT, pattern, error);
}

GPtrArray *site_finder_functions_of_command(SiteFinder *finder, const char *command, const char *pattern,
					    GError **error)
{
	g_autoptr(ProbedFile) program = file_search_command(command);
	g_autoptr(GPtrArray) files = g_ptr_array_new();
	struct search search = { finder, 0, SITE_USER, pattern, files, TRUE };

	if (!program) {
		error_failed(error, "cannot run %s: it names no program of this machine that can be read", command);
		return NULL;
	}
	add_file(&search, program);
	return read_files(&search, error);
}
