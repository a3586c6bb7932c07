// SPDX-License-Identifier: GPL-2.0
/* A byte of flags, one that picks a report, and then what one of the module's rings holds. */
#include "daemon/probes/finder.h"
#include "tests/fuzz/shared/harness.h"
#include "tests/fuzz/shared/profiles.h"
#include "tests/fuzz/shared/ring.h"
#include "tests/fuzz/shared/window.h"

#define FRONT_BYTES  2
#define PLAIN_EVENTS 5

/* Above fuzz_window_flags. */
enum {
	WITH_PROBES = 1 << 6,
	PLAIN_ONLY = 1 << 7,
};

static const struct event all_events[] = {
	{ "timer", UNIT_NANOSECONDS, PROFILER_CPU, .source.type = KSTROBE_SOURCE_TIMER },
	{ "wall", UNIT_NANOSECONDS, PROFILER_WALL, .source.type = KSTROBE_SOURCE_WAIT },
	{ "wakeup", UNIT_NANOSECONDS, PROFILER_WAKEUP, .source.type = KSTROBE_SOURCE_WAKEUP },
	{ "contention", UNIT_NANOSECONDS, PROFILER_LOCK, .source.type = KSTROBE_SOURCE_CONTENTION },
	{ "task-clock", UNIT_NANOSECONDS, PROFILER_COUNT, .source.type = KSTROBE_SOURCE_COUNT },
	{ "cycles", UNIT_COUNT, PROFILER_LBR,
	  .source = { .type = KSTROBE_SOURCE_COUNTER, .flags = KSTROBE_SOURCE_BRANCHES } },
	{ "calls", "calls", PROFILER_CALLS, .source.type = KSTROBE_SOURCE_PROBE },
	{ "latency", UNIT_NANOSECONDS, PROFILER_LATENCY, .source.type = KSTROBE_SOURCE_PROBE },
	{ "launches", "launches", PROFILER_GPU, .source.type = KSTROBE_SOURCE_PROBE },
};

static gboolean any_may_count; /* of the samples so far */

GPtrArray *__wrap_site_finder_functions(SiteFinder *finder, pid_t pid, const char *file, const char *pattern);

/* There is one file, and it has every function that is asked for. */
GPtrArray *__wrap_site_finder_functions(SiteFinder *finder G_GNUC_UNUSED, pid_t pid G_GNUC_UNUSED,
					const char *file G_GNUC_UNUSED, const char *pattern)
{
	static ProbedFile *program;
	g_auto(GStrv) names = g_strsplit(pattern, "\n", -1);
	GPtrArray *sites = site_array_create();

	program = program ?: probed_file_create("/app", -1);
	program->machine = KSTROBE_MACHINE_X86_64;
	for (guint i = 0; names[i]; i++) {
		Site *site = site_create(SITE_USER, program, "", names[i], names[i]);

		site->offset = i;
		g_ptr_array_add(sites, site);
	}
	return sites;
}

static guint count_events(guint flags)
{
	return flags & WITH_PROBES ? G_N_ELEMENTS(all_events) : PLAIN_EVENTS + !(flags & PLAIN_ONLY);
}

static void on_sample(struct kstrobe_sample *sample, const struct capture_handlers *intake)
{
	const Probe *probe = fuzz_window_probe(sample);

	any_may_count |= !probe || !(probe->request.flags & KSTROBE_PROBE_UNRECORDED);
	fuzz_window_sample(sample, intake);
}

void fuzz_one(const guint8 *bytes, gsize size)
{
	g_autoptr(GArray) events = g_array_new(FALSE, FALSE, sizeof(struct event));
	g_autoptr(Profile) profile = NULL;

	if (size <= FRONT_BYTES)
		return;
	g_array_append_vals(events, all_events, count_events(bytes[0]));
	any_may_count = FALSE;
	fuzz_ring_drain(
		bytes + FRONT_BYTES, size - FRONT_BYTES,
		(struct fuzz_reader){ events->len, fuzz_window_begin(events, bytes[0]), on_sample, fuzz_window_pause });
	profile = fuzz_window_end();
	g_assert_true(any_may_count || !fuzz_total(profile).samples);
	fuzz_check_profile(profile, bytes[1]);
}
