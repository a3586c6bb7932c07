// SPDX-License-Identifier: GPL-2.0
#include "lib/read/depth.h"

#include "lib/error.h"

Profile *refuse_deep_stacks(Profile *profile, GError **error)
{
	guint32 count = profile ? intern_count(profile->stacks) : 0;
	g_autofree guint32 *depths = NULL;

	if (count <= READ_MAX_DEPTH)
		return profile;

	depths = g_new0(guint32, count + 1);
	for (guint32 id = 1; id <= count; id++) {
		depths[id] = depths[profile_stack(profile, id)->caller] + 1;
		if (depths[id] > READ_MAX_DEPTH) {
			profile_destroy(profile);
			error_failed(error, "a stack is deeper than the limit of %d frames", READ_MAX_DEPTH);
			return NULL;
		}
	}
	return profile;
}
