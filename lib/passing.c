// SPDX-License-Identifier: GPL-2.0
#include "lib/passing.h"

#include "lib/sum.h"

guint64 *passing_by_location(const Profile *profile, const struct series *series, const struct view *view)
{
	g_autofree guint64 *by_stack = g_new0(guint64, intern_count(profile->stacks) + 1);
	guint64 *by_location = g_new0(guint64, intern_count(profile->locations) + 1);

	for (guint i = 0; i < series->entries->len; i++) {
		const struct entry *entry = &g_array_index(series->entries, struct entry, i);

		sum_add(&by_stack[entry->stack], view_value(view, (struct amount){ entry->weight, entry->samples }));
	}
	/* A caller's id is less than its callees'. */
	for (guint32 id = intern_count(profile->stacks); id; id--) {
		const struct stack *stack = profile_stack(profile, id);

		sum_add(&by_stack[stack->caller], by_stack[id]);
		sum_add(&by_location[stack->location], by_stack[id]);
	}
	return by_location;
}
