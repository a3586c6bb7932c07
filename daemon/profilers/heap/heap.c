// SPDX-License-Identifier: GPL-2.0
#include "daemon/profilers/heap/heap.h"

#include <string.h>
#include <sys/stat.h>

#include "daemon/capture/clock.h"
#include "daemon/maps/procfs.h"
#include "daemon/probes/arguments.h"
#include "daemon/profilers/heap/jemalloc_watch.h"
#include "daemon/profilers/heap/ledger.h"
#include "daemon/profilers/heap/preload.h"
#include "daemon/window_facts.h"
#include "lib/error.h"
#include "lib/sum.h"
#include "uapi/kstrobe_heap.h"

enum {
	ADDRESS,
	SIZE,
	WEIGHT,
	USUAL_WEIGHT,
	ARGUMENTS
};

typedef struct heap {
	guint source;
	gint64 unix_offset_ns;
	Ledger *ledger;			 /* the drain thread's */
	JemallocWatch *jemalloc;	 /* the batch thread's */
	gint has_samples, has_untracked; /* atomic */
	guint64 capped_ns;		 /* atomic; of the latest sample that the rate cap made heavier */
} Heap;

static gboolean is_allocation(const Probe *probe)
{
	return g_str_equal(probe->site->name, "allocated");
}

static gboolean add_probe(const struct probe_plan *plan, Site *site, GError **error)
{
	g_autoptr(Probe) probe = probe_create(site, FALSE, error);

	if (!probe)
		return FALSE;
	probe->request.source = plan->source;
	probe->request.flags |= is_allocation(probe) ? KSTROBE_PROBE_USER_STACK : 0;
	for (guint i = 0; i < (is_allocation(probe) ? ARGUMENTS : 1); i++) {
		struct kstrobe_fetch fetch;

		if (!site_fetch_argument(site, i, &fetch, error))
			return FALSE;
		probe_add_fetch(probe, fetch);
	}
	g_ptr_array_add(plan->probes, g_steal_pointer(&probe));
	return TRUE;
}

/* Each file once. By its inode alone, since overlays show one file on many devices. */
static gboolean probe_library(const struct probe_plan *plan, pid_t pid, const char *file, GHashTable *inodes,
			      GError **error)
{
	g_autoptr(GPtrArray) sites = site_finder_usdts(plan->finder, pid, file, KSTROBE_HEAP_PROVIDER, "*", error);
	struct stat status;

	if (!sites)
		return FALSE;
	if (!sites->len || fstat(((Site *)sites->pdata[0])->file->fd, &status))
		return error_failed(error, "%s has no probes of " KSTROBE_HEAP_PROVIDER "; install kstrobe again",
				    file);
	if (!g_hash_table_add(inodes, GSIZE_TO_POINTER(status.st_ino)))
		return TRUE;

	for (guint i = 0; i < sites->len; i++)
		if (!add_probe(plan, sites->pdata[i], error))
			return FALSE;
	return TRUE;
}

/* Ours, and the copies that the named processes have: in a container, or from before an upgrade. */
static gboolean probe_libraries(const struct probe_plan *plan, GError **error)
{
	g_autoptr(GHashTable) inodes = g_hash_table_new(NULL, NULL);
	g_autofree char *ours = preload_find_library(error);
	const GArray *pids = plan->capture->pids;

	if (!ours || !probe_library(plan, 0, ours, inodes, error))
		return FALSE;
	for (guint i = 0; i < pids->len; i++) {
		pid_t pid = g_array_index(pids, pid_t, i);
		g_autofree char *maps = procfs_read(pid, "maps", NULL);

		if (maps && strstr(maps, "/" KSTROBE_HEAP_LIBRARY) &&
		    !probe_library(plan, pid, KSTROBE_HEAP_LIBRARY, inodes, error))
			return FALSE;
	}
	return TRUE;
}

static void *plan_heap(const struct probe_plan *plan, GError **error)
{
	Heap *heap;

	if (!probe_libraries(plan, error))
		return NULL;
	heap = g_new(Heap, 1);
	*heap = (Heap){ .source = plan->source,
			.unix_offset_ns = g_get_real_time() * (gint64)NS_PER_US - (gint64)clock_now_ns(),
			.ledger = ledger_create(plan->processes),
			.jemalloc = jemalloc_watch_create(plan->capture) };
	return heap;
}

static void destroy_heap(void *state)
{
	Heap *heap = state;

	ledger_destroy(heap->ledger);
	jemalloc_watch_destroy(heap->jemalloc);
	g_free(heap);
}

/* A snapshot's number is its time, in milliseconds since 1970. */
static struct heap_outlet outlet_at(const Heap *heap, guint64 time_ns, struct observer next)
{
	return (struct heap_outlet){ next, heap->source, ((gint64)time_ns + heap->unix_offset_ns) / (gint64)NS_PER_MS };
}

static gboolean arrive(void *state, const Probe *probe, const struct kstrobe_sample *sample)
{
	struct probe_value values[KSTROBE_MAX_FETCHES];
	Heap *heap = state;

	if (!probe_read_values(probe, sample, values))
		return FALSE;
	if (!is_allocation(probe)) {
		ledger_strike(heap->ledger, sample, values[ADDRESS].number);
		return FALSE;
	}

	g_atomic_int_set(&heap->has_samples, TRUE);
	if (values[WEIGHT].number > values[USUAL_WEIGHT].number)
		__atomic_store_n(&heap->capped_ns, sample->record.time_ns, __ATOMIC_RELAXED);
	if (!ledger_enter(heap->ledger, sample, values[ADDRESS].number))
		g_atomic_int_set(&heap->has_untracked, TRUE);
	return TRUE;
}

/* The innermost frames that are in the library. One frame at least is left. */
static guint count_own_frames(const Observation *observation)
{
	const struct kstrobe_sample *sample = observation->sample;
	const struct mapping *library =
		observation->process ? address_space_find(observation->process->space, *sample_user_frames(sample))
				     : NULL;
	guint count = 0;

	while (library && count + 1 < sample->user_frames &&
	       mapping_contains(library, sample_user_frames(sample)[count]))
		count++;
	return count;
}

/* A copy without those frames. */
static struct kstrobe_sample *trim(const struct kstrobe_sample *sample, guint count)
{
	struct kstrobe_sample *copy = g_memdup2(sample, sample->record.size);
	guint64 *frames = (guint64 *)sample_user_frames(copy);
	guint8 *end;

	copy->user_frames -= count;
	end = mempcpy(frames, sample_user_frames(sample) + count, copy->user_frames * sizeof(*frames));
	/* A first frame is taken for an instruction, and this one is a return address. */
	if (count)
		frames[0]--;

	for (const struct kstrobe_section *section = NULL; (section = sample_next_section(sample, section));) {
		guint32 cut = section->type == SECTION_RUNTIME_FRAMES ? count * sizeof(RuntimeFrame *) : 0;

		end = mempcpy(end, &(struct kstrobe_section){ section->size - cut, section->type }, sizeof(*section));
		end = mempcpy(end, (const guint8 *)(section + 1) + cut, section->size - sizeof(*section) - cut);
	}
	copy->record.size = end - (guint8 *)copy;
	return copy;
}

static void observe(void *state, const Probe *probe, const Observation *observation, struct observer next)
{
	g_autofree struct kstrobe_sample *sample = trim(observation->sample, count_own_frames(observation));
	Heap *heap = state;
	struct heap_outlet outlet;
	struct probe_value values[KSTROBE_MAX_FETCHES];
	Observation trimmed = *observation;
	struct heap_tally tally = { .samples = 1 };
	guint64 size, snapshot_ns;

	probe_read_values(probe, observation->sample, values);
	size = CLAMP(values[SIZE].number, 1, SUM_MAX / 2);
	tally.bytes = MIN(values[WEIGHT].number, SUM_MAX / 2);
	/* Rounded up or down at random, so that sums are right. */
	tally.objects = (tally.bytes + (guint64)(g_random_double() * (double)size)) / size;

	trimmed.sample = sample;
	snapshot_ns = ledger_describe(heap->ledger, &trimmed, values[ADDRESS].number, tally);
	outlet = outlet_at(heap, snapshot_ns, next);
	heap_tell_allocated(&outlet, &trimmed, tally);
	/* That snapshot's window waits a while for such samples. A later one drops them. */
	if (snapshot_ns)
		heap_tell_in_use(&outlet, &trimmed, tally);
}

static void close_window(void *state, guint64 now_ns, struct observer next)
{
	const Heap *heap = state;
	const struct heap_outlet outlet = outlet_at(heap, now_ns, next);

	ledger_take_snapshot(heap->ledger, now_ns, &outlet);
}

/* A lost hit concerns all four series, and how many bytes it stood for is unknown. */
static void share_losses(const Heap *heap, Window *window)
{
	struct kstrobe_stats *stats = &window->stats[heap->source];

	for (guint cause = 0; cause < KSTROBE_LOSS_CAUSES; cause++)
		stats->lost[cause].weight = 0;
	for (guint i = 1; i < HEAP_SERIES; i++) {
		stats[i] = *stats;
		window->missed_hits[heap->source + i] = window->missed_hits[heap->source];
	}
}

static void add_to_window(void *window, const Observation *observation)
{
	window_observe(window, observation);
}

static void complete_window(void *state, Window *window)
{
	Heap *heap = state;
	const struct heap_outlet outlet = outlet_at(heap, window->end_ns, (struct observer){ add_to_window, window });
	gboolean has_jemalloc = jemalloc_watch_tell(heap->jemalloc, window, &outlet);

	share_losses(heap, window);
	if (g_atomic_int_get(&heap->has_untracked))
		g_ptr_array_add(window->notices,
				g_strdup("warning: there are too many sampled blocks to follow, so some are missing "
					 "from what is in use; lengthen " KSTROBE_HEAP_PERIOD_VARIABLE));
	if (__atomic_load_n(&heap->capped_ns, __ATOMIC_RELAXED) >= window->start_ns)
		g_ptr_array_add(window->notices,
				g_strdup_printf("a process would have had over %d heap samples a second, so it had "
						"fewer that weigh more; totals make up for it",
						KSTROBE_HEAP_MAX_RATE_HZ));
	if (window->is_last && !has_jemalloc && !g_atomic_int_get(&heap->has_samples))
		g_ptr_array_add(window->notices,
				g_strdup("no allocation was sampled; a program needs " KSTROBE_HEAP_LIBRARY
					 " preloaded, or jemalloc's profiling on, and one sample stands for 512 KiB"));
}

const struct probing heap_probing = {
	.series = { [HEAP_IN_USE] = { EVENT_INUSE_BYTES, UNIT_BYTES },
		    [HEAP_IN_USE + 1] = { EVENT_INUSE_OBJECTS, UNIT_COUNT },
		    [HEAP_ALLOCATED] = { EVENT_ALLOC_BYTES, UNIT_BYTES },
		    [HEAP_ALLOCATED + 1] = { EVENT_ALLOC_OBJECTS, UNIT_COUNT } },
	.plan = plan_heap,
	.destroy = destroy_heap,
	.arrive = arrive,
	.observe = observe,
	.close_window = close_window,
	.complete_window = complete_window,
};
