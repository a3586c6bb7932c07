// SPDX-License-Identifier: GPL-2.0
#include "tools/cli/child.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/error.h"

#define STATUS_NOT_RUN 127

static G_NORETURN void await_and_exec(int gate, char **command, gboolean quiet_stdout)
{
	char go;

	if (read(gate, &go, 1) == 1) {
		if (quiet_stdout)
			dup2(STDERR_FILENO, STDOUT_FILENO);
		execvp(command[0], command);
		send(gate, &errno, sizeof(errno), MSG_NOSIGNAL);
	}
	_exit(STATUS_NOT_RUN);
}

gboolean child_fork(Child *child, char **command, gboolean quiet_stdout, GError **error)
{
	g_autofree char *program = g_find_program_in_path(command[0]);
	int ends[2];
	pid_t pid;

	if (!program)
		return error_failed(error, "cannot run %s: there is no such program, or it is not executable",
				    command[0]);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return error_errno(error, "cannot make a socket");

	pid = fork();
	if (!pid) {
		close(ends[0]);
		environ = child->environment ?: environ;
		await_and_exec(ends[1], command, quiet_stdout);
	}
	if (pid < 0) {
		error_errno(error, "cannot start a process");
		close(ends[0]);
	} else {
		*child = (Child){ .pid = pid, .gate = ends[0], .name = command[0] };
	}
	close(ends[1]);
	return pid > 0;
}

gboolean child_release(Child *child, GError **error)
{
	int code = 0;

	/* A successful exec closes the other end. */
	if (send(child->gate, "", 1, MSG_NOSIGNAL) < 0 || recv(child->gate, &code, sizeof(code), MSG_WAITALL) < 0)
		code = errno;
	if (code)
		return error_failed(error, "cannot run %s: %s", child->name, g_strerror(code));
	close(child->gate);
	child->gate = -1;
	return TRUE;
}

gboolean child_has_ended(Child *child)
{
	int status;

	if (child->pid && waitpid(child->pid, &status, WNOHANG) == child->pid) {
		child->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
		child->pid = 0;
	}
	return !child->pid;
}

void child_deinit(Child *child)
{
	if (!child->pid || child->gate < 0)
		return;
	close(child->gate);
	waitpid(child->pid, NULL, 0);
}
