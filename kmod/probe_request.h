/* SPDX-License-Identifier: GPL-2.0 */
/* What is wrong with a probe's table whatever the capture's state. The hit path relies on all of it. */
#ifndef KSTROBE_PROBE_REQUEST_H
#define KSTROBE_PROBE_REQUEST_H

#include <uapi/kstrobe_probe.h>

#define MAX_ENTRY_VALUES 4

bool probe_request_is_valid(const struct kstrobe_probe *probe);

#endif
