// SPDX-License-Identifier: GPL-2.0
#include "daemon/capture/sample.h"

const void *sample_section(const struct kstrobe_sample *sample, guint32 type, gsize size)
{
	const guint8 *at = (const guint8 *)(sample_user_frames(sample) + sample->user_frames);
	const guint8 *end = (const guint8 *)sample + sample->record.size;

	while (at < end) {
		const struct kstrobe_section *section = (const void *)at;

		if (section->size < sizeof(*section) || section->size % 8 || section->size > end - at)
			break;
		if (section->type == type)
			return section->size >= size ? section : NULL;
		at += section->size;
	}
	return NULL;
}
