// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/indexer_process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/single_threaded.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/symbolize/indexer/main.h"

static gboolean may_fork;

void indexer_process_allow_fork(gboolean is_allowed)
{
	may_fork = is_allowed;
}

/* As spawn_self(), without loading the libraries again. */
static pid_t fork_self(int socket)
{
	pid_t pid = fork();
	sigset_t none;
	int null;

	if (pid)
		return MAX(pid, 0);
	sigemptyset(&none);
	if (setsid() < 0 || sigprocmask(SIG_SETMASK, &none, NULL) || dup2(socket, INDEXER_SOCKET) < 0 ||
	    (null = open("/dev/null", O_RDWR)) < 0)
		_exit(WORKER_UNCONFINED);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	closefrom(INDEXER_SOCKET + 1);
	indexer_main(2, (char *[]){ "kstrobe-index", INDEXER_ARGUMENT, NULL });
	_exit(WORKER_UNCONFINED);
}

/* In a session of its own, since a terminal's Ctrl-C must not cost the last batch its names. */
static pid_t spawn_self(int socket)
{
	char *arguments[] = { "kstrobe-index", INDEXER_ARGUMENT, NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none;
	pid_t pid;

	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, socket, INDEXER_SOCKET);
	posix_spawn_file_actions_addclosefrom_np(&actions, INDEXER_SOCKET + 1);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);

	if (posix_spawn(&pid, "/proc/self/exe", &actions, &attributes, arguments, environ))
		pid = 0;
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return pid;
}

static gboolean start(struct indexer_process *process)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return FALSE;
	*process = (struct indexer_process){ (may_fork && __libc_single_threaded ? fork_self : spawn_self)(ends[1]),
					     ends[0] };
	close(ends[1]);
	if (!process->pid)
		close(ends[0]);
	return process->pid != 0;
}

void indexer_process_stop(struct indexer_process *process)
{
	if (!process->pid)
		return;
	/* A fork may not have its session yet. */
	kill(process->pid, SIGKILL);
	kill(-process->pid, SIGKILL);
	waitpid(process->pid, NULL, 0);
	close(process->socket);
	process->pid = 0;
}

/* Returns the socket to a new worker, or -1. */
static int hire_worker(struct indexer_process *process)
{
	int ends[2];
	gboolean sent;

	if ((!process->pid && !start(process)) || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return -1;
	sent = protocol_send(process->socket, "", 1, ends[1]);
	close(ends[1]);
	if (sent)
		return ends[0];
	close(ends[0]);
	return -1;
}

static gboolean receive_by(gint64 deadline_us, int socket, void *message, gsize size, int *fd)
{
	struct pollfd wanted = { .fd = socket, .events = POLLIN };
	gint64 left_us = deadline_us - g_get_monotonic_time();

	*fd = -1;
	return left_us > 0 && TEMP_FAILURE_RETRY(poll(&wanted, 1, (int)(left_us / 1000) + 1)) > 0 &&
	       protocol_receive(socket, message, size, fd);
}

/* Returns the result. */
static int serve_worker(int socket, gint64 deadline_us, request_handler handler, void *data)
{
	struct request request;
	int fd;

	while (receive_by(deadline_us, socket, &request, sizeof(request), &fd) && request.kind != REQUEST_RESULT) {
		if (fd >= 0)
			close(fd);
		request.text[sizeof(request.text) - 1] = '\0';
		fd = handler ? handler(data, &request) : -1;
		protocol_send(socket, "", 1, fd);
		if (fd >= 0)
			close(fd);
	}
	return fd;
}

struct job_outcome indexer_process_run(struct indexer_process *process, const struct job *job, int binary,
				       guint seconds, request_handler handler, void *data)
{
	gint64 deadline_us = g_get_monotonic_time() + seconds * G_TIME_SPAN_SECOND;
	struct job_outcome outcome = { .fd = -1 };
	int socket = hire_worker(process), none;
	gboolean sent = socket >= 0 && protocol_send(socket, job, sizeof(*job), binary);

	if (binary >= 0)
		close(binary);
	if (sent)
		outcome.fd = serve_worker(socket, deadline_us, handler, data);
	if (socket >= 0)
		close(socket);

	if (!sent || !receive_by(deadline_us, process->socket, &outcome.status, sizeof(outcome.status), &none)) {
		outcome.status = g_get_monotonic_time() < deadline_us ? W_EXITCODE(WORKER_UNCONFINED, 0) : SIGALRM;
		indexer_process_stop(process);
	}
	return outcome;
}
