/* SPDX-License-Identifier: GPL-2.0 */
/* Reading the parts of a sample that follow its header. Its counts of frames must fit its size. */
#pragma once

#include <glib.h>

#include "uapi/kstrobe.h"

/* A flag of samples from perf, which does not say whether a walk reached the stack's first frame. */
#define SAMPLE_END_UNKNOWN (1U << 31)
#define SAMPLE_USER_FLAGS  (KSTROBE_SAMPLE_TRUNCATED | KSTROBE_SAMPLE_INCOMPLETE | SAMPLE_END_UNKNOWN)

/* From this type up, sections are those that the pipeline adds to its own copies of samples. Some hold pointers. */
#define SECTION_FIRST_OWN (1U << 31)

static inline const guint64 *sample_kernel_frames(const struct kstrobe_sample *sample)
{
	return (const guint64 *)(sample + 1);
}

static inline const guint64 *sample_user_frames(const struct kstrobe_sample *sample)
{
	return sample_kernel_frames(sample) + sample->kernel_frames;
}

static inline gboolean sample_has_sections(const struct kstrobe_sample *sample)
{
	return sample->record.size > sizeof(*sample) + (sample->kernel_frames + sample->user_frames) * sizeof(guint64);
}

/* The section after @section, or the first if that is NULL. */
static inline const struct kstrobe_section *sample_next_section(const struct kstrobe_sample *sample,
								const struct kstrobe_section *section)
{
	const guint8 *end = (const guint8 *)sample + sample->record.size;
	const guint8 *at = section ? (const guint8 *)section + section->size
				   : (const guint8 *)(sample_user_frames(sample) + sample->user_frames);

	section = (const struct kstrobe_section *)at;
	return at < end && section->size >= sizeof(*section) && !(section->size % 8) && section->size <= end - at
		       ? section
		       : NULL;
}

/* The first section of @type, if it has at least @size bytes. */
const void *sample_section(const struct kstrobe_sample *sample, guint32 type, gsize size);
