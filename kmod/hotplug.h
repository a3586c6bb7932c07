/* SPDX-License-Identifier: GPL-2.0 */
/* Starts and stops a capture on each CPU, as the capture or the CPU comes and goes. */
#ifndef KSTROBE_HOTPLUG_H
#define KSTROBE_HOTPLUG_H

#include "capture.h"

int hotplug_init(void);
void hotplug_deinit(void);

/* If attaching fails, nothing is left running. */
int hotplug_attach(struct capture *capture);
void hotplug_detach(struct capture *capture);

int hotplug_cpu_state(struct capture *capture, struct kstrobe_cpu_state *state);

#endif
