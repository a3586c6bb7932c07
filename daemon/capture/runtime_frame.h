/* SPDX-License-Identifier: GPL-2.0 */
/* A frame that a language's runtime names, since no file holds its code: interpreted, or compiled just in time. */
#pragma once

#include "daemon/capture/sample.h"

/* It never changes, so its address identifies it for as long as a reference is held. */
typedef struct runtime_frame {
	const char *binary; /* static, such as "[python]" */
	const char *file;   /* empty if unknown */
	guint32 line;	    /* 0 if unknown */
	char name[];
} RuntimeFrame;

/* The texts may hold any bytes. References may be dropped on any thread. */
RuntimeFrame *runtime_frame_create(const char *binary, const char *name, const char *file, guint32 line);
RuntimeFrame *runtime_frame_ref(RuntimeFrame *frame);
void runtime_frame_unref(RuntimeFrame *frame);

#define SECTION_RUNTIME_FRAMES SECTION_FIRST_OWN

struct runtime_frames {
	struct kstrobe_section section;
	RuntimeFrame *frames[]; /* one for each user frame; unless it is NULL, it stands in place of the address */
};

/* NULL if all the frames are native. */
RuntimeFrame *const *sample_runtime_frames(const struct kstrobe_sample *sample);
