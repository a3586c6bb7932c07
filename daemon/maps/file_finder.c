// SPDX-License-Identifier: GPL-2.0
#include "daemon/maps/file_finder.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/maps/vdso.h"
#include "lib/intern.h"

#define THREADS		3
#define MAX_WAITING	8192
#define MAX_KNOWN_FILES 8192
#define DEADLINE_US	(FILE_FINDER_DEADLINE_S * G_TIME_SPAN_SECOND)
/* Of rules that are kept for processes to come. Those of files that are mapped now stay in any case. */
#define MAX_KEPT_RULES_BYTES ((gsize)16 << 20)

/* It changes whenever the content can have. */
struct file_version {
	guint64 device, inode, size;
	struct timespec modified, changed;
};

/* Each request holds a reference. */
struct file_finder {
	Symbolizer *symbolizer;
	Programs *programs;
	GThreadPool *threads;
	gboolean reads_rules;
	gint closing;

	GMutex lock; /* guards all below, and the finder's part of each MappedFile */
	GCond finished;
	Intern *versions;
	GArray *identities; /* by version id - 1 */
	GHashTable *rules;  /* by file id */
	gsize rules_bytes;
};

struct request {
	FileFinder *finder;
	MappedFile *file;
	struct file_witnesses witnesses;
	guint32 origin_id;
};

static void clear_finder(void *data)
{
	FileFinder *finder = data;

	g_clear_pointer(&finder->symbolizer, symbolizer_unref);
	g_clear_pointer(&finder->programs, programs_unref);
	intern_destroy(finder->versions);
	g_array_unref(finder->identities);
	g_hash_table_unref(finder->rules);
	g_cond_clear(&finder->finished);
	g_mutex_clear(&finder->lock);
}

static gboolean recall(FileFinder *finder, const struct file_version *version, struct identity *identity)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&finder->lock);
	guint32 id = intern_find(finder->versions, version, sizeof(*version));

	if (id)
		*identity = g_array_index(finder->identities, struct identity, id - 1);
	return id != 0;
}

static void remember(FileFinder *finder, const struct file_version *version, const struct identity *identity)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&finder->lock);

	if (finder->identities->len == MAX_KNOWN_FILES) {
		intern_destroy(finder->versions);
		finder->versions = intern_create();
		g_array_set_size(finder->identities, 0);
	}
	if (intern_add(finder->versions, version, sizeof(*version)) > finder->identities->len)
		g_array_append_vals(finder->identities, identity, 1);
}

static gboolean read_version(int fd, struct file_version *version)
{
	struct stat status;

	if (fstat(fd, &status))
		return FALSE;
	*version =
		(struct file_version){ status.st_dev, status.st_ino, status.st_size, status.st_mtim, status.st_ctim };
	return TRUE;
}

static gboolean identify(FileFinder *finder, int fd, struct identity *identity)
{
	struct file_version version, after;

	if (!read_version(fd, &version))
		return FALSE;
	if (recall(finder, &version, identity))
		return TRUE;

	/* Deleting it meanwhile is harmless, and writing to it is not. */
	if (!identity_read(fd, identity) || !read_version(fd, &after) ||
	    memcmp(&version, &after, offsetof(struct file_version, changed)) != 0)
		return FALSE;
	remember(finder, &version, identity);
	return TRUE;
}

/* Returns a reference to the rules that are kept under @file_id, which are @offered if there were none. */
static EhFrame *share_rules(FileFinder *finder, const char *file_id, EhFrame *offered)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&finder->lock);
	EhFrame *rules = g_hash_table_lookup(finder->rules, file_id);

	if (!rules && offered) {
		if (finder->rules_bytes > MAX_KEPT_RULES_BYTES || g_hash_table_size(finder->rules) == MAX_KNOWN_FILES) {
			g_hash_table_remove_all(finder->rules);
			finder->rules_bytes = 0;
		}
		rules = eh_frame_ref(offered);
		g_hash_table_insert(finder->rules, g_strdup(file_id), rules);
		finder->rules_bytes += eh_frame_bytes(rules);
	}
	return rules ? eh_frame_ref(rules) : NULL;
}

static EhFrame *obtain_rules(FileFinder *finder, const struct identity *identity, int fd)
{
	EhFrame *known = share_rules(finder, identity->file_id, NULL);
	g_autoptr(EhFrame) read = known ? NULL : eh_frame_read(fd);

	return known ?: share_rules(finder, identity->file_id, read);
}

static void prepare_unwinding(const struct request *request, const struct identity *identity, int fd)
{
	MappedFile *file = request->file;
	PythonInterpreter *python = python_interpreter_read(fd, file->offset, file->start);

	if (python)
		python_interpreter_enlist(python, request->witnesses.programs, request->witnesses.program_id,
					  request->origin_id);
	g_atomic_pointer_set(&file->python, python);
	if (!file->inode && !mapped_file_code(file))
		g_atomic_pointer_set(&file->code, vdso_read_x86_32(file, fd));
	g_atomic_pointer_set(&file->rules, obtain_rules(request->finder, identity, fd));
}

static void serve(void *data, void *unused G_GNUC_UNUSED)
{
	g_autofree struct request *request = data;
	g_autoptr(MappedFile) file = request->file;
	FileFinder *finder = request->finder;
	int fd = g_atomic_int_get(&finder->closing) ? -1 : file_open(file, &request->witnesses);
	struct identity identity;
	gboolean found = fd >= 0 && identify(finder, fd, &identity);

	if (found && finder->reads_rules && !mapped_file_rules(file) && !mapped_file_python(file))
		prepare_unwinding(request, &identity, fd);
	g_atomic_int_set(&file->settled, TRUE);
	if (found && finder->symbolizer)
		symbolizer_add_file(finder->symbolizer, &identity, fd, request->witnesses.tasks,
				    G_N_ELEMENTS(request->witnesses.tasks));
	if (fd >= 0)
		close(fd);

	g_mutex_lock(&finder->lock);
	if (found)
		file->identity = identity;
	file->state = found ? FILE_FOUND : FILE_MISSING;
	g_cond_broadcast(&finder->finished);
	g_mutex_unlock(&finder->lock);
	g_atomic_rc_box_release_full(finder, clear_finder);
}

FileFinder *file_finder_create(Symbolizer *symbolizer, gboolean reads_rules)
{
	FileFinder *finder = g_atomic_rc_box_new0(FileFinder);

	finder->symbolizer = symbolizer ? symbolizer_ref(symbolizer) : NULL;
	finder->threads = g_thread_pool_new(serve, NULL, THREADS, TRUE, NULL);
	finder->reads_rules = reads_rules;
	finder->rules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)eh_frame_unref);
	g_mutex_init(&finder->lock);
	g_cond_init(&finder->finished);
	finder->versions = intern_create();
	finder->identities = g_array_new(FALSE, FALSE, sizeof(struct identity));
	return finder;
}

void file_finder_use_programs(FileFinder *finder, Programs *programs)
{
	finder->programs = programs ? programs_ref(programs) : NULL;
}

Programs *file_finder_programs(const FileFinder *finder)
{
	return finder->programs;
}

void file_finder_destroy(FileFinder *finder)
{
	g_atomic_int_set(&finder->closing, TRUE);
	g_thread_pool_free(finder->threads, FALSE, FALSE);
	g_atomic_rc_box_release_full(finder, clear_finder);
}

/* A file that was missing is tried again in each window, since another process that shares it may be alive. */
static gboolean needs_search(const FileFinder *finder, const MappedFile *file)
{
	if (file->state == FILE_FOUND)
		return finder->symbolizer && !symbolizer_keep_file(finder->symbolizer, &file->identity);
	return file->state == FILE_NEW || file->state == FILE_MISSING;
}

gboolean file_finder_request(FileFinder *finder, MappedFile *file, const struct process *process,
			     const struct kstrobe_sample *sample)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&finder->lock);
	struct request *request;

	if (!needs_search(finder, file) || g_thread_pool_unprocessed(finder->threads) >= MAX_WAITING)
		return FALSE;
	file->state = FILE_SOUGHT;
	file->sought_us = g_get_monotonic_time();

	request = g_new(struct request, 1);
	*request = (struct request){
		.finder = g_atomic_rc_box_acquire(finder),
		.file = mapped_file_ref(file),
		.witnesses = file_witnesses_of(process, sample, finder->programs),
		.origin_id = sample->origin_id,
	};
	g_thread_pool_push(finder->threads, request, NULL);
	return TRUE;
}

gboolean file_finder_await(FileFinder *finder, MappedFile *file, struct identity *identity)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&finder->lock);

	while (file->state == FILE_SOUGHT &&
	       g_cond_wait_until(&finder->finished, &finder->lock, file->sought_us + DEADLINE_US))
		continue;
	*identity = file->identity;
	return *identity->file_id != '\0';
}
