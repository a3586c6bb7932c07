// SPDX-License-Identifier: GPL-2.0
#include "daemon/labels/label_finder.h"

#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "daemon/capture/clock.h"
#include "daemon/labels/label_places.h"
#include "daemon/maps/file_open.h"

#define THREADS	    2
#define MAX_WAITING 4096
/* Of a process's mappings. Libraries come first, before all that a program maps by the thousand. */
#define MAX_MAPPINGS 2048
/* The time between looks doubles up to the second. */
#define FIRST_INTERVAL_NS (8 * NS_PER_MS)
#define MAX_DOUBLINGS	  7
/*
 * Most files have no labels, and most processes are brief. So a file that had none within the last minute is opened
 * only once it has been mapped for a while. Only one that was written over in place can show its labels late by that.
 */
#define BARE_SLOTS   1024
#define BARE_FOR_NS  (60 * NS_PER_SECOND)
#define POSTPONED_NS (2 * NS_PER_SECOND)

/* Counted, and atomic. */
struct shared {
	gint closing;
	guint64 bare[BARE_SLOTS]; /* marks, each in the slot that it picks */
};

struct label_finder {
	Programs *programs;
	GThreadPool *threads;
	struct shared *shared;
};

struct look {
	Image *image;
	GPtrArray *files;
	struct file_witnesses witnesses;
	guint32 origin_id;
	struct shared *shared;
};

static guint64 mark_of(const MappedFile *file)
{
	const guint64 numbers[] = { file->device, file->inode, file->end - file->start, file->mapped_ns / BARE_FOR_NS };

	return XXH3_64bits_withSeed(file->path, strlen(file->path), XXH3_64bits(numbers, sizeof(numbers)));
}

static void note_whether_bare(struct shared *shared, const MappedFile *file, gboolean is_bare)
{
	guint64 mark = mark_of(file);

	__atomic_store_n(&shared->bare[mark % BARE_SLOTS], is_bare ? mark : 0, __ATOMIC_RELAXED);
}

static gboolean was_bare(const struct shared *shared, const MappedFile *file)
{
	guint64 mark = mark_of(file);

	return __atomic_load_n(&shared->bare[mark % BARE_SLOTS], __ATOMIC_RELAXED) == mark;
}

static LabelPlaces *places_of(MappedFile *file, const struct look *look)
{
	int fd = g_atomic_int_get(&file->labels_known) ? -1 : file_open(file, &look->witnesses);

	if (fd >= 0) {
		LabelPlaces *places = label_places_read(fd, file->offset, file->start);

		note_whether_bare(look->shared, file, !places);
		/* Forks share their files. */
		if (!g_atomic_pointer_compare_and_exchange(&file->labels, NULL, places))
			g_free(places);
		close(fd);
	}
	g_atomic_int_set(&file->labels_known, TRUE);
	return g_atomic_pointer_get(&file->labels);
}

/* What an executable has, all its later runs have from their first sample. */
static void enlist(const struct look *look, struct kstrobe_labels place)
{
	place.id = look->origin_id;
	if (place.access == KSTROBE_TLS_POINTER) {
		place.id = look->witnesses.program_id;
		place.flags = KSTROBE_LABELS_BY_PROGRAM;
	}
	programs_add_labels(look->witnesses.programs, &place);

	if (place.format != KSTROBE_LABELS_OTEL)
		return;
	if (!image_otel_keys(look->image))
		g_atomic_pointer_set(&look->image->otel_keys, g_new0(OtelKeys, 1));
	otel_keys_read(image_otel_keys(look->image), look->witnesses.tasks[0]);
}

static void serve(void *data, void *unused G_GNUC_UNUSED)
{
	g_autofree struct look *look = data;
	guint enlisted = 0;

	for (guint i = 0; i < look->files->len && !g_atomic_int_get(&look->shared->closing); i++) {
		const LabelPlaces *places = places_of(look->files->pdata[i], look);

		for (guint format = 0; places && format < KSTROBE_LABELS_FORMATS; format++) {
			if (!places->by_format[format].size || (enlisted >> format & 1))
				continue;
			enlist(look, places->by_format[format]);
			enlisted |= 1U << format;
		}
	}

	g_atomic_int_set(&look->image->is_looked_at, FALSE);
	image_unref(look->image);
	g_ptr_array_unref(look->files);
	programs_unref(look->witnesses.programs);
	g_atomic_rc_box_release(look->shared);
}

LabelFinder *label_finder_create(Programs *programs)
{
	LabelFinder *finder = g_new(LabelFinder, 1);

	*finder = (LabelFinder){ programs_ref(programs), g_thread_pool_new(serve, NULL, THREADS, TRUE, NULL),
				 g_atomic_rc_box_new0(struct shared) };
	return finder;
}

void label_finder_destroy(LabelFinder *finder)
{
	g_atomic_int_set(&finder->shared->closing, TRUE);
	g_thread_pool_free(finder->threads, FALSE, FALSE);
	g_atomic_rc_box_release(finder->shared);
	programs_unref(finder->programs);
	g_free(finder);
}

static gboolean may_have_labels(const MappedFile *file)
{
	if (g_atomic_int_get(&file->labels_known))
		return g_atomic_pointer_get(&file->labels) != NULL;
	return file->inode && !mapped_file_is_c_library(file);
}

/* The executable, which is mostly the lowest, comes first, as it does for the loader. @due_ns is for the postponed. */
static GPtrArray *choose_files(const LabelFinder *finder, const AddressSpace *space, guint64 now_ns, guint64 *due_ns)
{
	GPtrArray *files = g_ptr_array_new_with_free_func((GDestroyNotify)mapped_file_unref);
	guint count = space->count;

	for (guint i = 0; i < MIN(count, MAX_MAPPINGS); i++) {
		MappedFile *file = space->mappings[(i + count - 1) % count].file;

		if (!may_have_labels(file))
			continue;
		if (now_ns < file->mapped_ns + POSTPONED_NS && was_bare(finder->shared, file))
			*due_ns = MIN(*due_ns, file->mapped_ns + POSTPONED_NS);
		else
			g_ptr_array_add(files, mapped_file_ref(file));
	}
	return files;
}

void label_finder_look(LabelFinder *finder, const struct process *process, const struct kstrobe_sample *sample)
{
	guint64 now_ns = sample->record.time_ns, due_ns = G_MAXUINT64;
	g_autoptr(GPtrArray) files = NULL;
	Image *image = process->image;
	struct look *look;

	if (now_ns < image->looked_ns + FIRST_INTERVAL_NS || g_atomic_int_get(&image->is_looked_at) ||
	    g_thread_pool_unprocessed(finder->threads) >= MAX_WAITING)
		return;
	files = choose_files(finder, process->space, now_ns, &due_ns);
	image->looked_version = process->space->version;
	image->looked_ns = now_ns;
	image->looks = MIN(image->looks + 1, MAX_DOUBLINGS);
	image->next_look_ns = files->len ? now_ns + (FIRST_INTERVAL_NS << image->looks) : due_ns;
	if (!files->len)
		return;

	look = g_new(struct look, 1);
	*look = (struct look){
		.image = image_ref(image),
		.files = g_steal_pointer(&files),
		.witnesses = file_witnesses_of(process, sample, programs_ref(finder->programs)),
		.origin_id = sample->origin_id,
		.shared = g_atomic_rc_box_acquire(finder->shared),
	};
	g_atomic_int_set(&image->is_looked_at, TRUE);
	g_thread_pool_push(finder->threads, look, NULL);
}
