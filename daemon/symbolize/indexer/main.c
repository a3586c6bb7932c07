// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/indexer/main.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/symbolize/indexer/sandbox.h"
#include "daemon/symbolize/indexer/worker.h"

/* If memory runs out, we are the first to go. */
static void volunteer_for_oom(void)
{
	FILE *score = fopen("/proc/self/oom_score_adj", "we");

	if (score) {
		fputs("1000", score);
		fclose(score);
	}
}

static int run_worker(int socket)
{
	pid_t worker = fork();
	int status;

	if (!worker) {
		close(INDEXER_SOCKET);
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		_exit(worker_run(socket));
	}
	close(socket);
	return worker > 0 && waitpid(worker, &status, 0) == worker ? status : W_EXITCODE(WORKER_UNCONFINED, 0);
}

void indexer_main(int argc, char **argv)
{
	int socket, status;
	char wake;

	if (argc != 2 || !g_str_equal(argv[1], INDEXER_ARGUMENT))
		return;

	prctl(PR_SET_NAME, "kstrobe-index");
	volunteer_for_oom();
	if (!sandbox_drop_privileges() || prctl(PR_SET_PDEATHSIG, SIGKILL))
		_exit(WORKER_UNCONFINED);

	while (protocol_receive(INDEXER_SOCKET, &wake, sizeof(wake), &socket)) {
		status = run_worker(socket);
		protocol_send(INDEXER_SOCKET, &status, sizeof(status), -1);
	}
	_exit(0);
}
