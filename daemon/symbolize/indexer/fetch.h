/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "daemon/symbolize/indexer/protocol.h"

/* Does a JOB_FETCH. Returns 0 and sets @fd, or an enum worker_status. */
int fetch_file(const struct job *job, int *fd);
