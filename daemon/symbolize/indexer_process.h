/* SPDX-License-Identifier: GPL-2.0 */
/* kstrobe's end of indexer/protocol.h. The process starts when it is needed, and dies with the thread that uses it. */
#pragma once

#include "daemon/symbolize/indexer/protocol.h"

/* It begins as zeros. */
struct indexer_process {
	pid_t pid;
	int socket;
};

/* Returns a descriptor, which is sent and closed, or -1. */
typedef int (*request_handler)(void *data, const struct request *request);

struct job_outcome {
	int fd;	    /* the result, or -1 */
	int status; /* as wait() gives it; that of SIGALRM if the time ran out */
};

/* Runs one job to its end, or for @seconds. It closes @binary as soon as the worker has it. */
struct job_outcome indexer_process_run(struct indexer_process *process, const struct job *job, int binary,
				       guint seconds, request_handler handler, void *data);

/* While it is allowed, an indexer is a fork of ours, which is quicker. Our memory must then hold nothing of others'. */
void indexer_process_allow_fork(gboolean is_allowed);

void indexer_process_stop(struct indexer_process *process);
