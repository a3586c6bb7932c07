/* SPDX-License-Identifier: GPL-2.0 */
/* Why the module can or cannot be used: the one answer that `kstrobe doctor` and every failing command give. */
#pragma once

#include "daemon/doctor/finding.h"
#include "daemon/doctor/host.h"

/* Findings, causes before their effects. There is an obstacle among them exactly if the handshake failed. */
GPtrArray *diagnosis_run(const Host *host);

/* The one to mend first, or NULL. */
const struct finding *diagnosis_first_obstacle(const GPtrArray *findings);
