/* SPDX-License-Identifier: GPL-2.0 */
/* Reading the parts of a sample that follow its header. Its counts of frames must fit its size. */
#pragma once

#include <glib.h>

#include "uapi/kstrobe.h"

static inline const guint64 *sample_kernel_frames(const struct kstrobe_sample *sample)
{
	return (const guint64 *)(sample + 1);
}

static inline const guint64 *sample_user_frames(const struct kstrobe_sample *sample)
{
	return sample_kernel_frames(sample) + sample->kernel_frames;
}

/* The first section of @type, if it has at least @size bytes. */
const void *sample_section(const struct kstrobe_sample *sample, guint32 type, gsize size);
