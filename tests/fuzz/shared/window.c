// SPDX-License-Identifier: GPL-2.0
#include "tests/fuzz/shared/window.h"

#include "daemon/intake.h"
#include "daemon/window_facts.h"
#include "daemon/window_profile.h"
#include "tests/fuzz/shared/clock.h"

#define PROCESSES 4
#define NOWHERE	  "/nonexistent"

static struct window_setting setting;
static Capture capture;
static Hits *hits;
static Intake *intake;
static Window *window;

guint32 fuzz_pid(guint64 number)
{
	return number % PROCESSES ? (1U << 23) + number % PROCESSES : 0;
}

Processes *fuzz_processes(void)
{
	if (!setting.processes) {
		FileMemory *files = file_memory_create();

		setting = (struct window_setting){ .source = SOURCE_MODULE,
						   .processes = processes_create(),
						   .finder = file_finder_create(files, NULL, FALSE),
						   .kernel = kernel_symbols_create(NOWHERE, NOWHERE),
						   .cgroups = cgroups_create(),
						   .jit_reader = jit_reader_create(FALSE) };
		file_memory_unref(files);
	}
	return setting.processes;
}

static void renew_processes(Processes *processes)
{
	const struct mapping_report report = { .start = 0x1000, .end = 0x4000, .path = FUZZ_MAPPING_PATH };

	for (guint i = 0; i < PROCESSES; i++) {
		processes_fork(processes, -1, (pid_t)fuzz_pid(i), 0);
		processes_exec(processes, (pid_t)fuzz_pid(i), 0);
		processes_map(processes, (pid_t)fuzz_pid(i), &report);
	}
}

static void add_to_window(void *unused G_GNUC_UNUSED, const Observation *observation)
{
	window_observe(window, observation);
}

struct capture_handlers fuzz_window_begin(GArray *events, guint flags)
{
	const struct probe_targets targets = { .functions = (char *[]){ "app:work", NULL } };
	g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
	const struct capture_options options = {
		.events = events, .pids = pids, .copy_stacks = !!(flags & FUZZ_COPY_STACKS), .user_frames = 16
	};

	renew_processes(fuzz_processes());
	setting.events = events;
	setting.keeps_times = !!(flags & FUZZ_KEEP_TIMES);
	setting.label_cpus = !!(flags & FUZZ_LABEL_CPUS);
	setting.has_requests = !!(flags & FUZZ_REQUESTS);
	setting.modules = module_history_create(NOWHERE, NOWHERE, -1, NULL);

	hits = hits_create(&options, &targets, setting.processes, NULL);
	capture.attached = hits_probes(hits);
	hits_start(hits, &capture);
	window = window_create(clock_now_ns(), &setting);
	intake = intake_create(&setting, &options, hits, (struct observer){ add_to_window, NULL });
	intake_start(intake, &capture, &options, window->start_ns);
	return intake_handlers(intake);
}

Profile *fuzz_window_end(void)
{
	Profile *profile;

	window->end_ns = window->start_ns + NS_PER_SECOND;
	intake_tick(intake, window->end_ns);
	intake_finish(intake, window->end_ns);
	hits_close_window(hits, window->end_ns, (struct observer){ add_to_window, NULL });
	profile = window_to_profile(window);

	g_clear_pointer(&intake, intake_destroy);
	g_clear_pointer(&window, window_destroy);
	g_clear_pointer(&hits, hits_destroy);
	g_clear_pointer(&setting.modules, module_history_destroy);
	return profile;
}
