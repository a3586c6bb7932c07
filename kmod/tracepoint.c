// SPDX-License-Identifier: GPL-2.0
#include <linux/string.h>

#include "tracepoint.h"

struct search {
	const char *name;
	struct tracepoint *found;
};

static void compare_name(struct tracepoint *tracepoint, void *data)
{
	struct search *search = data;

	if (!strcmp(tracepoint->name, search->name))
		search->found = tracepoint;
}

int hook_attach_unchecked(struct hook *hook, const char *name, void *function, void *data)
{
	struct search search = { .name = name };
	int err;

	for_each_kernel_tracepoint(compare_name, &search);
	if (!search.found)
		return -ENOENT;

	err = tracepoint_probe_register(search.found, function, data);
	if (!err)
		*hook = (struct hook){ search.found, function, data };
	return err;
}

void hook_detach(struct hook *hook)
{
	if (!hook->tracepoint)
		return;
	tracepoint_probe_unregister(hook->tracepoint, hook->function, hook->data);
	tracepoint_synchronize_unregister();
	hook->tracepoint = NULL;
}
