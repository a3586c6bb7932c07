// SPDX-License-Identifier: GPL-2.0
#include "tools/cli/interrupts.h"

#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "lib/error.h"

int interrupts_open(int also, GError **error)
{
	struct sigaction hangup;
	sigset_t signals;
	int fd;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, also);
	/* Under nohup, leave it ignored. */
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(also, SIG_DFL);

	fd = signalfd(-1, &signals, SFD_CLOEXEC);
	if (fd < 0)
		error_errno(error, "cannot make a signalfd");
	return fd;
}

struct signalfd_siginfo interrupts_wait(int fd, int timeout_ms)
{
	struct pollfd wait = { .fd = fd, .events = POLLIN };
	struct signalfd_siginfo interrupt;

	if (poll(&wait, 1, timeout_ms) <= 0 || read(fd, &interrupt, sizeof(interrupt)) != sizeof(interrupt))
		return (struct signalfd_siginfo){};
	return interrupt;
}
