// SPDX-License-Identifier: GPL-2.0
#include "daemon/capture/sample.h"

const void *sample_section(const struct kstrobe_sample *sample, guint32 type, gsize size)
{
	for (const struct kstrobe_section *section = NULL; (section = sample_next_section(sample, section));)
		if (section->type == type)
			return section->size >= size ? section : NULL;
	return NULL;
}
