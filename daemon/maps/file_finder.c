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
	g_atomic_pointer_set(&file->rules, file_memory_rules(request->finder->memory, identity, fd));
}

static void serve(void *data, void *unused G_GNUC_UNUSED)
{
	g_autofree struct request *request = data;
	g_autoptr(MappedFile) file = request->file;
	FileFinder *finder = request->finder;
	int fd = g_atomic_int_get(&finder->closing) ? -1 : file_open(file, &request->witnesses);
	struct identity identity;
	gboolean found = fd >= 0 && file_memory_identify(finder->memory, fd, &identity);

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
