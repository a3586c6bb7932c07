// SPDX-License-Identifier: GPL-2.0
#include "daemon/maps/file_finder.h"

#include <unistd.h>

#include "daemon/maps/vdso.h"

#define THREADS	    3
#define MAX_WAITING 8192
#define DEADLINE_US (FILE_FINDER_DEADLINE_S * G_TIME_SPAN_SECOND)

/* Each request holds a reference. */
struct file_finder {
	Symbolizer *symbolizer;
	Programs *programs;
	GThreadPool *threads;
	gboolean reads_rules;
	gint closing;

	FileMemory *memory;

	GMutex lock; /* guards the finder's part of each MappedFile */
	GCond finished;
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
	file_memory_unref(finder->memory);
	g_cond_clear(&finder->finished);
	g_mutex_clear(&finder->lock);
}

static gboolean needs_rules(const struct request *request)
{
	return request->finder->reads_rules && !mapped_file_rules(request->file) && !mapped_file_python(request->file);
}

static void prepare_unwinding(const struct request *request, const struct identity *identity, int fd)
{
	MappedFile *file = request->file;
	gboolean is_python;
	EhFrame *rules = file_memory_recall_rules(request->finder->memory, identity, &is_python);
	PythonInterpreter *python = !rules || is_python ? python_interpreter_read(fd, file->offset, file->start) : NULL;

	if (python)
		python_interpreter_enlist(python, request->witnesses.programs, request->witnesses.program_id,
					  request->origin_id);
	g_atomic_pointer_set(&file->python, python);
	if (!file->inode && !mapped_file_code(file))
		g_atomic_pointer_set(&file->code, vdso_read_x86_32(file, fd));
	g_atomic_pointer_set(&file->rules,
			     rules ?: file_memory_read_rules(request->finder->memory, identity, fd, python != NULL));
}

/* Most processes map what others have mapped before, and then nothing need be opened. */
static gboolean recognize(const struct request *request, struct identity *identity)
{
	FileFinder *finder = request->finder;
	g_autoptr(EhFrame) rules = NULL;
	gboolean is_python;
	struct stat status;

	if (!file_glance(request->file, &request->witnesses, &status) ||
	    !file_memory_recall(finder->memory, request->file, &status, identity) ||
	    (finder->symbolizer && !symbolizer_keep_file(finder->symbolizer, identity)))
		return FALSE;
	if (!needs_rules(request))
		return TRUE;

	rules = file_memory_recall_rules(finder->memory, identity, &is_python);
	if (!rules || is_python)
		return FALSE;
	g_atomic_pointer_set(&request->file->rules, g_steal_pointer(&rules));
	return TRUE;
}

static gboolean read_file(const struct request *request, struct identity *identity)
{
	FileFinder *finder = request->finder;
	int fd = file_open(request->file, &request->witnesses);
	gboolean found = fd >= 0 && file_memory_identify(finder->memory, request->file, fd, identity);

	if (found && needs_rules(request))
		prepare_unwinding(request, identity, fd);
	/* Samples need not wait while it is copied for the symbolizer. */
	g_atomic_int_set(&request->file->settled, TRUE);
	if (found && finder->symbolizer)
		symbolizer_add_file(finder->symbolizer, identity, fd, request->witnesses.tasks,
				    G_N_ELEMENTS(request->witnesses.tasks));
	if (fd >= 0)
		close(fd);
	return found;
}

static void serve(void *data, void *unused G_GNUC_UNUSED)
{
	g_autofree struct request *request = data;
	g_autoptr(MappedFile) file = request->file;
	FileFinder *finder = request->finder;
	struct identity identity;
	gboolean found =
		!g_atomic_int_get(&finder->closing) && (recognize(request, &identity) || read_file(request, &identity));

	g_atomic_int_set(&file->settled, TRUE);
	g_mutex_lock(&finder->lock);
	if (found)
		file->identity = identity;
	file->state = found ? FILE_FOUND : FILE_MISSING;
	g_cond_broadcast(&finder->finished);
	g_mutex_unlock(&finder->lock);
	g_atomic_rc_box_release_full(finder, clear_finder);
}

FileFinder *file_finder_create(FileMemory *memory, Symbolizer *symbolizer, gboolean reads_rules)
{
	FileFinder *finder = g_atomic_rc_box_new0(FileFinder);

	finder->symbolizer = symbolizer ? symbolizer_ref(symbolizer) : NULL;
	finder->threads = g_thread_pool_new(serve, NULL, THREADS, TRUE, NULL);
	finder->reads_rules = reads_rules;
	finder->memory = file_memory_ref(memory);
	g_mutex_init(&finder->lock);
	g_cond_init(&finder->finished);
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
