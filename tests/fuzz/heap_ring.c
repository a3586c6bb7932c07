// SPDX-License-Identifier: GPL-2.0
/*
 * A byte of flags, one that picks a report, and then a ring with hits of the heap profiler. A program chooses their
 * values. This file keeps books of its own, and the profile must agree with them.
 */
#include "daemon/profilers/heap/preload.h"
#include "lib/read/jemalloc_dump.h"
#include "tests/fuzz/shared/harness.h"
#include "tests/fuzz/shared/profiles.h"
#include "tests/fuzz/shared/ring.h"
#include "tests/fuzz/shared/window.h"

/* The other profilers need the real finder. */
#define site_finder_usdts find_usdts
#include "daemon/profilers/heap/heap.c" /* NOLINT(bugprone-suspicious-include) */

#define FRONT_BYTES 2

enum {
	PROBE_ALLOCATED,
	PROBE_FREED,
};

static struct books {
	struct holdings {
		Image *image;
		GHashTable *weights; /* by address */
	} processes[FUZZ_PROCESSES];
	guint64 allocations, bytes, whole_objects;
	gboolean has_other_samples; /* which count as they are, or wait for a thread to be woken */
} books;

GPtrArray *find_usdts(SiteFinder *finder G_GNUC_UNUSED, pid_t pid G_GNUC_UNUSED, const char *file, const char *provider,
		      const char *name G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
	static const char *const names[] = { [PROBE_ALLOCATED] = "allocated", [PROBE_FREED] = "freed" };
	static ProbedFile *library;
	GPtrArray *sites = site_array_create();

	library = library ?: probed_file_create(file, fuzz_empty_file());
	library->machine = KSTROBE_MACHINE_X86_64;
	for (guint i = 0; i < G_N_ELEMENTS(names); i++) {
		Site *site = site_create(SITE_USDT, library, provider, names[i], names[i]);

		site->arguments = g_strdup("8@%rdi 8@%rsi 8@%rdx 8@%rcx");
		g_ptr_array_add(sites, site);
	}
	return sites;
}

/* These four are linked in place of the daemon's, which would search the machine. */

char *preload_find_library(GError **error G_GNUC_UNUSED)
{
	return g_strdup(KSTROBE_HEAP_LIBRARY);
}

JemallocWatch *jemalloc_watch_create(const struct capture_options *options G_GNUC_UNUSED)
{
	return NULL;
}

void jemalloc_watch_destroy(JemallocWatch *watch G_GNUC_UNUSED)
{
}

gboolean jemalloc_watch_tell(JemallocWatch *watch G_GNUC_UNUSED, Window *window G_GNUC_UNUSED,
			     const struct heap_outlet *outlet G_GNUC_UNUSED)
{
	return FALSE;
}

static void book_allocation(struct holdings *holdings, const struct kstrobe_sample *sample, const guint64 *values)
{
	Image *image = processes_find_image(fuzz_processes(), &sample->task);
	guint64 bytes = MIN(values[WEIGHT], SUM_MAX / 2);

	books.allocations++;
	sum_add(&books.bytes, bytes);
	sum_add(&books.whole_objects, bytes / CLAMP(values[SIZE], 1, SUM_MAX / 2));
	if (!image)
		return;

	if (image != holdings->image) {
		g_hash_table_remove_all(holdings->weights);
		g_clear_pointer(&holdings->image, image_unref);
		holdings->image = image_ref(image);
	}
	if (values[ADDRESS])
		g_hash_table_insert(holdings->weights, GSIZE_TO_POINTER(values[ADDRESS]), GSIZE_TO_POINTER(bytes));
}

/* The time is the module's, and tells two blocks at one address apart. */
static void on_sample(struct kstrobe_sample *sample, const struct capture_handlers *intake)
{
	const struct kstrobe_probe_hit *hit = sample_section(sample, KSTROBE_SECTION_PROBE, sizeof(*hit));
	struct holdings *holdings = &books.processes[sample->task.pid % FUZZ_PROCESSES];

	sample->record.time_ns = clock_now_ns();
	fuzz_window_sample(sample, intake);

	if (!hit || hit->probe > PROBE_FREED || sample_section(sample, KSTROBE_SECTION_WAKER, 0))
		books.has_other_samples = TRUE;
	else if (hit->probe == PROBE_ALLOCATED && fuzz_hit_numbers(hit, ARGUMENTS))
		book_allocation(holdings, sample, fuzz_hit_numbers(hit, ARGUMENTS));
	else if (hit->probe == PROBE_FREED && fuzz_hit_numbers(hit, 1))
		g_hash_table_remove(holdings->weights, GSIZE_TO_POINTER(*fuzz_hit_numbers(hit, 1)));
}

static void add_weight(void *address G_GNUC_UNUSED, void *weight, void *sum)
{
	sum_add(sum, GPOINTER_TO_SIZE(weight));
}

/* Where no process runs, a snapshot is of those that ended last. */
static void check_in_use(const Profile *profile)
{
	gboolean any_runs = FALSE;
	guint64 bytes = 0;

	for (guint i = 0; i < FUZZ_PROCESSES; i++) {
		if (!processes_runs_image(fuzz_processes(), (pid_t)fuzz_pid(i), books.processes[i].image))
			continue;
		g_hash_table_foreach(books.processes[i].weights, add_weight, &bytes);
		any_runs = TRUE;
	}
	if (any_runs)
		g_assert_cmpuint(fuzz_series_total(profile->series->pdata[HEAP_IN_USE]).weight, ==, bytes);
}

static void check_allocated(const Profile *profile)
{
	struct amount bytes = fuzz_series_total(profile->series->pdata[HEAP_ALLOCATED]);
	struct amount objects = fuzz_series_total(profile->series->pdata[HEAP_ALLOCATED + 1]);

	g_assert_cmpuint(bytes.samples, ==, books.allocations);
	g_assert_cmpuint(bytes.weight, ==, books.bytes);
	g_assert_cmpuint(objects.weight, >=, books.whole_objects);
	g_assert_cmpuint(objects.weight, <=, books.whole_objects + books.allocations);
}

void fuzz_one(const guint8 *bytes, gsize size)
{
	g_autoptr(GArray) events = g_array_sized_new(FALSE, FALSE, sizeof(struct event), HEAP_SERIES);
	g_autoptr(Profile) profile = NULL;

	if (size <= FRONT_BYTES)
		return;
	for (guint i = 0; i < HEAP_SERIES; i++) {
		struct event event =
			event_of_probes(PROFILER_HEAP, heap_probing.series[i].event, heap_probing.series[i].unit);

		g_array_append_val(events, event);
	}
	books = (struct books){};
	for (guint i = 0; i < FUZZ_PROCESSES; i++)
		books.processes[i].weights = g_hash_table_new(NULL, NULL);

	fuzz_ring_drain(
		bytes + FRONT_BYTES, size - FRONT_BYTES,
		(struct fuzz_reader){ events->len, fuzz_window_begin(events, bytes[0]), on_sample, fuzz_window_pause });
	profile = fuzz_window_end();
	if (!books.has_other_samples) {
		check_allocated(profile);
		check_in_use(profile);
	}
	fuzz_check_profile(profile, bytes[1]);

	for (guint i = 0; i < FUZZ_PROCESSES; i++) {
		g_hash_table_unref(books.processes[i].weights);
		g_clear_pointer(&books.processes[i].image, image_unref);
	}
}
