// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/index_maker.h"

#include <elf.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/symbolize/index_cache.h"
#include "lib/error.h"

#define DEFAULT_ROOTS	  "/usr/lib/debug"
#define QUICK_DWARF_BYTES (1U << 20)
#define QUICK_CPU_SECONDS 20
#define FULL_CPU_SECONDS  120
/* A job may take this many times its CPU limit by the clock. */
#define CLOCK_FACTOR	3
#define MAX_TRAIL_BYTES (16U << 20)
/* How long servers that have failed are left alone, and how long their "not found" is believed. */
#define FETCH_PAUSE_US	 (10 * G_TIME_SPAN_MINUTE)
#define FETCH_REFUSAL_US G_TIME_SPAN_HOUR

struct index_maker {
	const Catalogue *catalogue;
	struct indexer_process indexer, fetcher;
};

/* Of the last download that failed. It outlasts a maker. */
static struct {
	GMutex lock;
	gint64 until_us;
	const char *cause;
} fetch_pause;

struct attempt {
	IndexMaker *maker;
	const HeldFile *file;
	GString *trail;
	const char *fetch_failure;
};

IndexMaker *index_maker_create(const Catalogue *catalogue)
{
	IndexMaker *maker = g_new0(IndexMaker, 1);

	maker->catalogue = catalogue;
	return maker;
}

void index_maker_destroy(IndexMaker *maker)
{
	indexer_process_stop(&maker->indexer);
	indexer_process_stop(&maker->fetcher);
	g_free(maker);
}

/* A binary chooses these paths. It gets only ELF files, and only those that are public, or are its owner's. */
static int open_path(struct attempt *attempt, const char *path, gboolean is_in_container)
{
	struct stat status;
	char magic[SELFMAG];
	int fd;

	if (attempt->trail->len > MAX_TRAIL_BYTES || (is_in_container && attempt->file->root < 0))
		return -1;
	index_trail_add(attempt->trail, attempt->file->root, path);
	fd = regular_file_open_in(is_in_container ? attempt->file->root : AT_FDCWD, path, &status);
	if (fd < 0)
		return -1;
	/* Files in /proc and /sys that a read would change or wait on have no size. */
	if ((status.st_mode & S_IROTH || status.st_uid == attempt->file->status.st_uid) && status.st_size &&
	    pread(fd, magic, SELFMAG, 0) == SELFMAG && !memcmp(magic, ELFMAG, SELFMAG))
		return fd;
	close(fd);
	return -1;
}

static struct job_outcome run_fetch(IndexMaker *maker, const char *servers, const struct identity *identity,
				    enum fetched_file fetched, const char *source)
{
	struct job job = {
		.kind = JOB_FETCH, .cpu_seconds = FETCH_MAX_SECONDS, .identity = *identity, .fetched = fetched
	};

	g_strlcpy(job.source, source, sizeof(job.source));
	g_strlcpy(job.servers, servers, sizeof(job.servers));
	return indexer_process_run(&maker->fetcher, &job, -1, 2 * FETCH_MAX_SECONDS, NULL, NULL);
}

static int download(IndexMaker *maker, const char *servers, const struct identity *identity, enum fetched_file fetched,
		    const char *source, GError **error)
{
	struct job_outcome outcome;

	if (strlen(servers) > JOB_MAX_TEXT_BYTES) {
		error_failed(error, "the list of debuginfod's servers has over %d bytes", JOB_MAX_TEXT_BYTES);
		return -1;
	}
	outcome = run_fetch(maker, servers, identity, fetched, source);
	if (outcome.fd < 0 && outcome.status == W_EXITCODE(WORKER_NO_CLIENT, 0))
		error_failed(error, "debuginfod needs libdebuginfod, and a folder in /var/tmp");
	else if (outcome.fd < 0 && outcome.status != W_EXITCODE(WORKER_NOT_ON_SERVER, 0))
		error_failed(error, "debuginfod failed or timed out");
	return outcome.fd;
}

int index_maker_fetch(IndexMaker *maker, const char *servers, const struct identity *identity, GError **error)
{
	return download(maker, servers, identity, FETCH_DEBUG_FILE, "", error);
}

int index_maker_fetch_other(IndexMaker *maker, const char *servers, const struct identity *identity, const char *source,
			    GError **error)
{
	return download(maker, servers, identity, *source ? FETCH_SOURCE : FETCH_EXECUTABLE, source, error);
}

static int fetch(struct attempt *attempt, const char *build_id)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fetch_pause.lock);
	struct job_outcome outcome;
	struct identity identity;

	if (!identity_parse("", build_id, &identity))
		return -1;

	if (g_get_monotonic_time() >= fetch_pause.until_us) {
		outcome = run_fetch(attempt->maker, "", &identity, FETCH_DEBUG_FILE, "");
		if (outcome.fd >= 0 || outcome.status == W_EXITCODE(WORKER_NOT_ON_SERVER, 0))
			return outcome.fd;
		fetch_pause.until_us = g_get_monotonic_time() + FETCH_PAUSE_US;
		fetch_pause.cause = outcome.status == W_EXITCODE(WORKER_NO_CLIENT, 0)
					    ? "debuginfod needs libdebuginfod, and a folder in /var/tmp; install "
					      "it, or unset DEBUGINFOD_URLS"
					    : "debuginfod failed or timed out, and is left alone for ten minutes; "
					      "check DEBUGINFOD_URLS";
	}
	attempt->fetch_failure = fetch_pause.cause;
	return -1;
}

static int answer(void *data, const struct request *request)
{
	struct attempt *attempt = data;
	const Catalogue *catalogue = attempt->maker->catalogue;
	struct stat status;
	const char *path;

	switch (request->kind) {
	case REQUEST_CONTAINER_PATH:
	case REQUEST_PATH:
		return open_path(attempt, request->text, request->kind == REQUEST_CONTAINER_PATH);
	case REQUEST_CATALOGUE:
		path = catalogue ? catalogue_find(catalogue, request->text, request->nth) : NULL;
		return path ? regular_file_open(path, &status) : -1;
	case REQUEST_FETCH:
		return fetch(attempt, request->text);
	default:
		return -1;
	}
}

static char *describe_failure(const struct job *job, int status)
{
	if (status == W_EXITCODE(WORKER_FILE_CHANGED, 0))
		return g_strdup("it changed before it could be read");
	if (status == W_EXITCODE(WORKER_UNCONFINED, 0))
		return g_strdup("the indexer could not be started, or could not give up its privileges");
	if (status == SIGALRM)
		return g_strdup_printf("reading it took over %u s", CLOCK_FACTOR * job->cpu_seconds);
	return g_strdup_printf(
		"it is malformed, or needs over %llu MiB of memory, %u s of CPU time or an index of %u MiB",
		WORKER_MAX_MEMORY_BYTES >> 20, job->cpu_seconds, INDEX_MAX_BYTES >> 20);
}

/* It then cannot shrink under a mapping. */
static gboolean seal(int fd)
{
	return !fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE);
}

/* Closes @fd. */
static SymbolIndex *map_result(int fd)
{
	SymbolIndex *index = NULL;

	if (fd < 0)
		return NULL;
	if (seal(fd))
		index = symbol_index_map(fd);
	close(fd);
	return index;
}

static const char *debug_roots(void)
{
	static gint has_complained;
	const char *roots = g_getenv("KSTROBE_DEBUG_PATH") ?: DEFAULT_ROOTS;

	if (strlen(roots) <= JOB_MAX_TEXT_BYTES)
		return roots;
	if (g_atomic_int_compare_and_exchange(&has_complained, FALSE, TRUE))
		notice("KSTROBE_DEBUG_PATH has over %d bytes, so " DEFAULT_ROOTS " is searched in its place",
		       JOB_MAX_TEXT_BYTES);
	return DEFAULT_ROOTS;
}

/* Completes @job, and returns the setting of its search as the cache knows it. */
static char *prepare(const IndexMaker *maker, const HeldFile *file, struct job *job)
{
	g_autofree char *folder = g_path_get_dirname(file->path + file->root_length);
	/* Nothing follows what a catalogue holds, so a search in one is never taken to be the same as another. */
	g_autofree char *unique = maker->catalogue ? g_uuid_string_random() : NULL;
	const char *servers = g_getenv("DEBUGINFOD_URLS") ?: "";

	job->identity = file->identity;
	job->can_fetch = servers[strspn(servers, " ")] != '\0';
	g_strlcpy(job->folder, folder, sizeof(job->folder));
	g_strlcpy(job->roots, debug_roots(), sizeof(job->roots));
	return g_strdup_printf("%s\n%s\n%s\n%" G_GINT64_FORMAT, folder, job->roots, unique ?: "",
			       job->can_fetch ? g_str_hash(servers) + g_get_real_time() / FETCH_REFUSAL_US : 0);
}

/* Closes @binary. */
static SymbolIndex *make(IndexMaker *maker, const HeldFile *file, struct job *job, int binary, char **problem)
{
	g_autofree char *setting = prepare(maker, file, job);
	g_autoptr(GString) trail = index_trail_create(setting);
	g_autoptr(SymbolIndex) index = index_cache_load(file->identity.file_id, setting, file->root);
	struct attempt attempt = { maker, file, trail, NULL };
	struct job_outcome outcome;

	g_clear_pointer(problem, g_free);
	if (index && (job->kind == JOB_QUICK || !(symbol_index_header(index)->flags & INDEX_POSTPONED))) {
		if (binary >= 0)
			close(binary);
		return g_steal_pointer(&index);
	}
	if (binary < 0) {
		*problem = g_strdup("it was gone before it could be read");
		return NULL;
	}

	g_clear_pointer(&index, symbol_index_unref);
	outcome = indexer_process_run(&maker->indexer, job, binary, CLOCK_FACTOR * job->cpu_seconds, answer, &attempt);
	index = map_result(outcome.fd);
	if (!index || attempt.fetch_failure) {
		*problem = index ? g_strdup(attempt.fetch_failure) : describe_failure(job, outcome.status);
		return g_steal_pointer(&index);
	}
	return index_cache_store(file->identity.file_id, index, trail) ?: g_steal_pointer(&index);
}

SymbolIndex *index_maker_quick(IndexMaker *maker, HeldFile *file, char **problem)
{
	struct job job = { .kind = JOB_QUICK,
			   .cpu_seconds = QUICK_CPU_SECONDS,
			   .dwarf_limit_bytes = QUICK_DWARF_BYTES };
	SymbolIndex *index = make(maker, file, &job, held_file_open(file), problem);

	/* Its DWARF may be what the worker died of. */
	job.dwarf_limit_bytes = 0;
	return index ?: make(maker, file, &job, held_file_open(file), problem);
}

SymbolIndex *index_maker_full(IndexMaker *maker, HeldFile *file, char **problem)
{
	struct job job = { .kind = JOB_FULL, .cpu_seconds = FULL_CPU_SECONDS, .dwarf_limit_bytes = G_MAXUINT64 };

	return make(maker, file, &job, held_file_take(file), problem);
}

GBytes *index_maker_list_sites(IndexMaker *maker, const HeldFile *file, enum job_kind kind, const char *pattern,
			       char **problem)
{
	struct job job = { .kind = kind, .cpu_seconds = QUICK_CPU_SECONDS };
	g_autofree char *setting = prepare(maker, file, &job);
	g_autoptr(GString) trail = index_trail_create(setting);
	struct attempt attempt = { maker, file, trail, NULL };
	g_autoptr(GMappedFile) rows = NULL;
	struct job_outcome outcome;

	job.can_fetch = FALSE;
	if (g_strlcpy(job.pattern, pattern, sizeof(job.pattern)) > JOB_MAX_TEXT_BYTES) {
		*problem = g_strdup_printf("the pattern to look for has over %d bytes", JOB_MAX_TEXT_BYTES);
		return NULL;
	}
	outcome = indexer_process_run(&maker->indexer, &job, fcntl(file->fd, F_DUPFD_CLOEXEC, 0),
				      CLOCK_FACTOR * job.cpu_seconds, answer, &attempt);
	if (outcome.fd >= 0) {
		rows = seal(outcome.fd) ? g_mapped_file_new_from_fd(outcome.fd, FALSE, NULL) : NULL;
		close(outcome.fd);
	}
	if (!rows)
		*problem = describe_failure(&job, outcome.status);
	return rows ? g_mapped_file_get_bytes(rows) : NULL;
}

SymbolIndex *index_maker_apart(IndexMaker *maker, const struct identity *identity, int fd, request_handler handler,
			       void *data, char **problem, GError **error)
{
	struct job job = { .kind = JOB_FULL,
			   .cpu_seconds = FULL_CPU_SECONDS,
			   .dwarf_limit_bytes = G_MAXUINT64,
			   .identity = *identity };

	for (;; job.dwarf_limit_bytes = 0) {
		struct job_outcome outcome = indexer_process_run(&maker->indexer, &job, fcntl(fd, F_DUPFD_CLOEXEC, 0),
								 CLOCK_FACTOR * job.cpu_seconds, handler, data);
		SymbolIndex *index = map_result(outcome.fd);

		if (index)
			return index;
		*problem = *problem ?: describe_failure(&job, outcome.status);
		if (outcome.status == W_EXITCODE(WORKER_UNCONFINED, 0))
			error_failed(error, "%s", *problem);
		if (!job.dwarf_limit_bytes || outcome.status == W_EXITCODE(WORKER_UNCONFINED, 0))
			return NULL;
	}
}
