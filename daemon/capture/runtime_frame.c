// SPDX-License-Identifier: GPL-2.0
#include "daemon/capture/runtime_frame.h"

#include <string.h>

RuntimeFrame *runtime_frame_create(const char *binary, const char *name, const char *file, guint32 line)
{
	gsize name_bytes = strlen(name) + 1, file_bytes = strlen(file) + 1;
	RuntimeFrame *frame = g_atomic_rc_box_alloc(sizeof(*frame) + name_bytes + file_bytes);

	frame->binary = binary;
	frame->line = line;
	frame->file = memcpy(mempcpy(frame->name, name, name_bytes), file, file_bytes);
	return frame;
}

RuntimeFrame *runtime_frame_ref(RuntimeFrame *frame)
{
	return g_atomic_rc_box_acquire(frame);
}

void runtime_frame_unref(RuntimeFrame *frame)
{
	g_atomic_rc_box_release(frame);
}

RuntimeFrame *const *sample_runtime_frames(const struct kstrobe_sample *sample)
{
	const struct runtime_frames *found = sample_section(
		sample, SECTION_RUNTIME_FRAMES, sizeof(*found) + sample->user_frames * sizeof(RuntimeFrame *));

	return found ? found->frames : NULL;
}
