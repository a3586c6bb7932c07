// SPDX-License-Identifier: GPL-2.0
#include "tests/fuzz/shared/window.h"

#include "daemon/intake.h"
#include "daemon/window_facts.h"
#include "daemon/window_profile.h"
#include "tests/fuzz/shared/clock.h"
#include "tests/fuzz/shared/files.h"
#include "tests/fuzz/shared/ring.h"

#define NOWHERE "/nonexistent"

static struct window_setting setting;
static Capture capture;
static Hits *hits;
static Intake *intake;
static Window *window;

Processes *fuzz_processes(void)
{
	if (!setting.processes) {
		setting = (struct window_setting){ .source = SOURCE_MODULE,
						   .processes = processes_create(),
						   .finder = file_finder_create(NULL, NULL, FALSE),
						   .kernel = kernel_symbols_create(NOWHERE, NOWHERE),
						   .cgroups = cgroups_create(),
						   .jit_reader = jit_reader_create(FALSE) };
	}
	return setting.processes;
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

	fuzz_processes_renew(fuzz_processes());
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

const Probe *fuzz_window_probe(const struct kstrobe_sample *sample)
{
	return capture_find_probe(&capture, sample);
}

void fuzz_window_sample(struct kstrobe_sample *sample, const struct capture_handlers *handlers)
{
	sample->cgroup_id = 0;
	handlers->sample(handlers->data, sample, 0);
}

/* The window stays open, so that one profile has all. */
void fuzz_window_pause(guint choice)
{
	fuzz_processes_change(setting.processes, choice);
	if (choice & FUZZ_PAUSE_ENDS_WINDOW)
		hits_close_window(hits, clock_now_ns(), (struct observer){ add_to_window, NULL });
	fuzz_files_end_searches();
	intake_tick(intake, clock_now_ns());
}

Profile *fuzz_window_end(void)
{
	Profile *profile;

	window->end_ns = clock_now_ns() + NS_PER_SECOND;
	intake_tick(intake, window->end_ns);
	intake_finish(intake, window->end_ns);
	hits_close_window(hits, window->end_ns, (struct observer){ add_to_window, NULL });
	hits_complete_window(hits, window);
	profile = window_to_profile(window);
	fuzz_files_end_searches();

	g_clear_pointer(&intake, intake_destroy);
	g_clear_pointer(&window, window_destroy);
	g_clear_pointer(&hits, hits_destroy);
	g_clear_pointer(&setting.modules, module_history_destroy);
	return profile;
}
