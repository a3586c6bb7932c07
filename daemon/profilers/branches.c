// SPDX-License-Identifier: GPL-2.0
#include "daemon/profilers/branches.h"

#include <string.h>

#include "daemon/capture/runtime_frame.h"

#define LONGEST_CALL_BYTES 15
/* A longer run is taken for two records that do not follow each other. */
#define MAX_RUN_BYTES (64U << 10)

/* The return addresses on the stack at some moment, outermost first. */
struct callers {
	guint64 addresses[BRANCHES_MAX_CALLERS + 2 * KSTROBE_MAX_BRANCHES];
	guint count;
	guint32 flags; /* that say why there are more */
};

/* Where the observations are put together, one after another. */
struct maker {
	Observation observation;
	const struct kstrobe_sample *sample;
	struct kstrobe_sample *made;
	struct observer next;
};

static gboolean is_run(guint64 first, guint64 last)
{
	return first && last - first < MAX_RUN_BYTES;
}

static void forget(struct callers *callers)
{
	callers->count = 0;
	callers->flags = KSTROBE_SAMPLE_INCOMPLETE;
}

/* The stack is taken a little after the records stop, and holds for the newest only if nothing has jumped since. */
static void take_callers(struct callers *callers, const struct kstrobe_sample *sample, guint64 newest_target)
{
	RuntimeFrame *const *named = sample_runtime_frames(sample);
	const guint64 *frames = sample_user_frames(sample);
	guint depth = MIN(sample->user_frames, BRANCHES_MAX_CALLERS + KSTROBE_MAX_BRANCHES);

	callers->count = 0;
	callers->flags =
		(sample->flags & SAMPLE_USER_FLAGS) | (depth < sample->user_frames ? KSTROBE_SAMPLE_TRUNCATED : 0);
	while (--depth)
		if (!named || !named[depth])
			callers->addresses[callers->count++] = frames[depth];
	if (!is_run(newest_target, frames[0]))
		forget(callers);
}

/* Takes them from after @branch to before it. */
static void undo(struct callers *callers, const struct kstrobe_branch *branch)
{
	if (branch->type == KSTROBE_BRANCH_RETURN)
		callers->addresses[callers->count++] = branch->to;
	else if (branch->type == KSTROBE_BRANCH_CALL && callers->count &&
		 callers->addresses[callers->count - 1] - branch->from - 1 < LONGEST_CALL_BYTES)
		callers->count--;
	else if (branch->type != KSTROBE_BRANCH_JUMP && branch->type != KSTROBE_BRANCH_OTHER)
		forget(callers);
}

/* Gives the made sample, which ends with its frames, those of the true one's sections that still hold. */
static void pass_on(struct maker *maker, guint32 also_left_out, const struct reading *reading)
{
	guint8 *end = (guint8 *)(sample_user_frames(maker->made) + maker->made->user_frames);

	for (const struct kstrobe_section *section = NULL; (section = sample_next_section(maker->sample, section));)
		if (section->type != KSTROBE_SECTION_BRANCHES && section->type != also_left_out)
			end = mempcpy(end, section, section->size);
	maker->made->record.size = end - (guint8 *)maker->made;
	observation_pass_reading(&maker->observation, reading, maker->next);
}

static void pass_on_pair(struct maker *maker, const struct callers *callers, guint64 first, guint64 second,
			 const struct reading *reading)
{
	guint count = MIN(callers->count, BRANCHES_MAX_CALLERS);
	guint64 *frames = (guint64 *)(maker->made + 1);

	maker->made->kernel_frames = 0;
	maker->made->user_frames = 2 + count;
	maker->made->flags = callers->flags | (count < callers->count ? KSTROBE_SAMPLE_TRUNCATED : 0);
	frames[0] = second;
	/* Each frame but the first is one byte past its instruction. */
	frames[1] = first + 1;
	for (guint i = 0; i < count; i++)
		frames[2 + i] = callers->addresses[callers->count - 1 - i];
	pass_on(maker, SECTION_RUNTIME_FRAMES, reading);
}

static void pass_on_records(struct maker *maker, const struct kstrobe_branch *records, guint count)
{
	struct reading taken = { .source = SOURCE_TAKEN,
				 .weight = MAX((maker->sample->weight + (count - 1) / 2) / (count - 1), 1),
				 .samples = 1 };
	struct reading run = { .source = SOURCE_FALL_THROUGHS, .weight = taken.weight, .samples = 1 };
	struct callers callers;

	take_callers(&callers, maker->sample, records->to);
	for (const struct kstrobe_branch *branch = records; branch + 1 < records + count; branch++) {
		undo(&callers, branch);
		if (branch->from && branch->to && branch->type != KSTROBE_BRANCH_OTHER)
			pass_on_pair(maker, &callers, branch->from, branch->to, &taken);
		if (is_run(branch[1].to, branch->from))
			pass_on_pair(maker, &callers, branch[1].to, branch->from, &run);
	}
}

void branches_observe(const Observation *observation, struct observer next)
{
	const struct kstrobe_sample *sample = observation->sample;
	const struct kstrobe_section *section = sample_section(sample, KSTROBE_SECTION_BRANCHES, 0);
	guint count = MIN((section->size - sizeof(*section)) / sizeof(struct kstrobe_branch), KSTROBE_MAX_BRANCHES);
	g_autofree struct kstrobe_sample *made =
		g_malloc(sample->record.size + (2 + BRANCHES_MAX_CALLERS) * sizeof(guint64));
	struct maker maker = { *observation, sample, made, next };

	maker.observation.sample = made;
	memcpy(made, sample, (const guint8 *)sample_next_section(sample, NULL) - (const guint8 *)sample);
	pass_on(&maker, KSTROBE_SECTION_BRANCHES, NULL);
	if (count > 1 && sample->user_frames && observation->process)
		pass_on_records(&maker, (const struct kstrobe_branch *)(section + 1), count);
}
