// SPDX-License-Identifier: GPL-2.0
#include "daemon/python/interleave.h"

struct mixer {
	PythonCodes *codes;
	const struct walk *native;
	guint next_native;
	struct mixed_stack *mixed;
	gboolean is_full;
};

static void add_frame(struct mixer *mixer, guint64 address, RuntimeFrame *named)
{
	struct mixed_stack *mixed = mixer->mixed;

	if (mixed->count == mixed->limit) {
		mixer->is_full = TRUE;
		return;
	}
	mixed->frames[mixed->count] = address;
	mixed->named[mixed->count++] = named;
}

static void add_native_frames(struct mixer *mixer, guint end)
{
	/* Only a stack's first address is not one byte past its instruction. */
	for (guint i = mixer->next_native; i < end; i++)
		add_frame(mixer, mixer->native->frames[i] + (!i && mixer->mixed->count), NULL);
	mixer->next_native = MAX(mixer->next_native, end);
}

static void add_python_frames(struct mixer *mixer, const struct kstrobe_python_step *step,
			      const struct kstrobe_python_step *end)
{
	for (; step < end; step++) {
		RuntimeFrame *frame = python_codes_find(mixer->codes, step->value, step->offset);

		if (frame)
			add_frame(mixer, 0, frame);
	}
}

/* The native frame that holds @address, or the last of those whose places are known. */
static guint find_holder(const struct mixer *mixer, guint64 address)
{
	const struct walk *native = mixer->native;
	guint index = mixer->next_native;

	while (index + 1 < native->placed && native->stack_pointers[index + 1] <= address)
		index++;
	return index;
}

void python_interleave(PythonCodes *codes, const struct kstrobe_python_stack *python, const struct walk *native,
		       struct mixed_stack *mixed)
{
	const struct kstrobe_python_step *group = (const void *)(python + 1);
	const struct kstrobe_python_step *end = group + (python->section.size - sizeof(*python)) / sizeof(*group);
	struct mixer mixer = { .codes = codes, .native = native, .mixed = mixed };
	guint32 python_flags = python->flags & SAMPLE_USER_FLAGS;
	gboolean has_outrun = FALSE; /* Python's frames go on where the native ones cannot be placed */

	mixed->count = 0;
	for (const struct kstrobe_python_step *step = group; step < end; step++) {
		guint holder;

		if (step->type != KSTROBE_PYTHON_ENTRY)
			continue;
		holder = find_holder(&mixer, step->value);
		has_outrun |= holder + 1 >= native->placed;
		add_native_frames(&mixer, has_outrun ? native->placed : holder);
		add_python_frames(&mixer, group, step);
		group = step + 1;
	}

	/* Frames whose entry was not reached lie somewhere outside the last native frame that is placed. */
	if (group < end) {
		add_native_frames(&mixer, MIN(mixer.next_native + 1, native->count));
		add_python_frames(&mixer, group, end);
		python_flags = python_flags ?: KSTROBE_SAMPLE_INCOMPLETE;
	}

	mixed->flags = python_flags;
	if (has_outrun)
		mixed->flags = python_flags ?: native->flags ?: KSTROBE_SAMPLE_INCOMPLETE;
	if (!mixed->flags) {
		add_native_frames(&mixer, native->count);
		mixed->flags = native->flags;
	}
	if (mixer.is_full)
		mixed->flags = KSTROBE_SAMPLE_TRUNCATED;
}
