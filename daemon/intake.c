// SPDX-License-Identifier: GPL-2.0
#include "daemon/intake.h"

#include "daemon/labels/label_finder.h"
#include "daemon/profilers/branches.h"
#include "daemon/profilers/requests.h"
#include "daemon/profilers/wakeups.h"
#include "daemon/unwind/unwinder.h"

struct intake {
	const struct window_setting *setting;
	struct observer next;
	Unwinder *unwinder;	   /* NULL where frame pointers must do */
	LabelFinder *label_finder; /* NULL without the module */
	Hits *hits;
	gboolean has_probes;
	Wakeups *wakeups;
	Requests *requests; /* or NULL */
	Image *launcher;    /* of our own child before its exec, or NULL */
};

/* Only an event that asked for branches has series for them. A span's sample has no event, and no such section. */
static gboolean has_branches(const Intake *intake, const struct kstrobe_sample *sample)
{
	return sample_section(sample, KSTROBE_SECTION_BRANCHES, 0) &&
	       event_has_branches(&g_array_index(intake->setting->events, struct event, sample->record.source));
}

static void after_requests(void *data, const Observation *observation)
{
	const Intake *intake = data;

	if (has_branches(intake, observation->sample))
		branches_observe(observation, intake->next);
	else
		hits_observe(intake->hits, observation, intake->next);
}

static void after_wakeups(void *data, const Observation *observation)
{
	const Intake *intake = data;

	if (intake->requests)
		requests_observe(intake->requests, observation);
	else
		after_requests(data, observation);
}

/* How long we kept the command waiting, and what we called to launch it, is no part of its profile. */
static G_GNUC_NO_INLINE gboolean is_launchers_own(const Intake *intake, const Observation *observation)
{
	return observation->process && observation->process->image == intake->launcher &&
	       (sample_section(observation->sample, KSTROBE_SECTION_WAIT, 0) ||
		sample_section(observation->sample, KSTROBE_SECTION_PROBE, 0));
}

static inline void after_unwinding(void *data, const struct kstrobe_sample *sample, guint cpu,
				   const struct process *process)
{
	const Observation observation = { .sample = sample, .process = process, .cpu = cpu };
	const Intake *intake = data;

	if (G_LIKELY(!sample_has_sections(sample)))
		intake->next.observe(intake->next.data, &observation);
	else if (!is_launchers_own(intake, &observation))
		wakeups_observe(intake->wakeups, &observation);
}

static void on_sample(void *data, const struct kstrobe_sample *sample, guint cpu)
{
	Intake *intake = data;
	const struct process *process = sample->user_frames ? processes_find(intake->setting->processes, sample) : NULL;

	if (G_UNLIKELY(intake->has_probes) && !hits_admit(intake->hits, sample))
		return;
	if (process && G_UNLIKELY(process->space->has_jit_memory))
		jit_reader_note_sample(intake->setting->jit_reader, process, sample);
	if (process && intake->label_finder && process->image != intake->launcher)
		label_finder_note_sample(intake->label_finder, process, sample);

	if (process && intake->unwinder)
		unwinder_add(intake->unwinder, sample, cpu, process);
	else
		after_unwinding(intake, sample, cpu, process);
}

static void on_record(void *data, const struct kstrobe_record *record)
{
	Intake *intake = data;

	if (record->type == KSTROBE_RECORD_PYTHON_CODE && intake->unwinder)
		unwinder_add_python_code(intake->unwinder, record);
}

Intake *intake_create(const struct window_setting *setting, const struct capture_options *options, Hits *hits,
		      struct observer next)
{
	Intake *intake = g_new(Intake, 1);

	*intake = (Intake){ .setting = setting,
			    .next = next,
			    .hits = hits,
			    .has_probes = hits_probes(hits)->len > 0,
			    .wakeups = wakeups_create((struct observer){ after_wakeups, intake }) };
	if (options->copy_stacks)
		intake->unwinder = unwinder_create(setting->finder, options->user_frames ?: KSTROBE_DEFAULT_USER_FRAMES,
						   after_unwinding, intake);
	return intake;
}

void intake_destroy(Intake *intake)
{
	g_clear_pointer(&intake->unwinder, unwinder_destroy);
	g_clear_pointer(&intake->label_finder, label_finder_destroy);
	g_clear_pointer(&intake->requests, requests_destroy);
	g_clear_pointer(&intake->launcher, image_unref);
	wakeups_destroy(intake->wakeups);
	g_free(intake);
}

struct capture_handlers intake_handlers(Intake *intake)
{
	return (struct capture_handlers){ on_sample, on_record, intake };
}

void intake_start(Intake *intake, const Capture *capture, const struct capture_options *options, guint64 start_ns)
{
	const struct window_setting *setting = intake->setting;

	if (capture_programs(capture))
		intake->label_finder = label_finder_create(capture_programs(capture));
	if (setting->has_requests)
		intake->requests = requests_create(start_ns, setting->keeps_times, setting->processes,
						   (struct observer){ after_requests, intake });
	if (options->await_exec) {
		guint32 pid = g_array_index(options->pids, pid_t, 0);

		intake->launcher = image_ref(
			processes_find_image(setting->processes, &(struct kstrobe_task){ .pid = pid, .tid = pid }));
	}
}

void intake_tick(Intake *intake, guint64 now_ns)
{
	jit_reader_tick(intake->setting->jit_reader, now_ns);
	if (intake->unwinder)
		unwinder_retry(intake->unwinder, now_ns);
	wakeups_tick(intake->wakeups, now_ns);
	if (intake->requests)
		requests_tick(intake->requests, now_ns);
}

gboolean intake_holds(const Intake *intake, guint64 time_ns)
{
	return intake->unwinder && unwinder_holds(intake->unwinder, time_ns);
}

void intake_finish(Intake *intake, guint64 now_ns)
{
	if (intake->unwinder)
		unwinder_flush(intake->unwinder);
	wakeups_tick(intake->wakeups, G_MAXUINT64);
	if (intake->requests) {
		requests_tick(intake->requests, now_ns);
		requests_finish(intake->requests);
	}
}

guint64 intake_take_lost_spans(Intake *intake)
{
	return intake->requests ? requests_take_lost(intake->requests) : 0;
}
