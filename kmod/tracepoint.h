/* SPDX-License-Identifier: GPL-2.0 */
/* Probes on the kernel's own tracepoints, whose symbols are not exported. */
#ifndef KSTROBE_TRACEPOINT_H
#define KSTROBE_TRACEPOINT_H

#include <linux/tracepoint.h>

struct probe {
	struct tracepoint *tracepoint; /* NULL while detached */
	void *function;
	void *data;
};

/* Registering is untyped, so the compiler first compares @function with the tracepoint's prototype. */
#define probe_attach(probe, name, function, data) \
	(check_trace_callback_type_##name(function), probe_attach_unchecked(probe, #name, function, data))

int probe_attach_unchecked(struct probe *probe, const char *name, void *function, void *data);

/* Returns once the function has ended on every CPU. Does nothing to a probe that is not attached. */
void probe_detach(struct probe *probe);

#endif
