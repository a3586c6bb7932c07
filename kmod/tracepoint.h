/* SPDX-License-Identifier: GPL-2.0 */
/* Functions of ours on the kernel's own tracepoints, whose symbols are not exported. */
#ifndef KSTROBE_TRACEPOINT_H
#define KSTROBE_TRACEPOINT_H

#include <linux/tracepoint.h>

struct hook {
	struct tracepoint *tracepoint; /* NULL while detached */
	void *function;
	void *data;
};

/* Registering is untyped, so the compiler first compares @function with the tracepoint's prototype. */
#define hook_attach(hook, name, function, data) \
	(check_trace_callback_type_##name(function), hook_attach_unchecked(hook, #name, function, data))

int hook_attach_unchecked(struct hook *hook, const char *name, void *function, void *data);

/* Returns once the function has ended on every CPU. Does nothing to a hook that is not attached. */
void hook_detach(struct hook *hook);

#endif
