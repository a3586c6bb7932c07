/* SPDX-License-Identifier: GPL-2.0 */
/* What the daemon says of itself. The messages, and their strings, belong to the pool or last until the main loop runs.
 */
#pragma once

#include "daemon/policy/orchestrator.h"
#include "kstrobe/v1/control.pb-c.h"
#include "lib/protobuf.h"

Kstrobe__V1__Status *status_describe(Orchestrator *orchestrator, MessagePool *pool);
Kstrobe__V1__Run *status_describe_run(Run *run, MessagePool *pool);
