/* SPDX-License-Identifier: GPL-2.0 */
/* Signals as events, for commands that must finish their work when they are told to stop. */
#pragma once

#include <glib.h>
#include <sys/signalfd.h>

/* Call it before there are threads. Returns a descriptor for SIGINT, SIGTERM, SIGHUP and @also, or -1. */
int interrupts_open(int also, GError **error);

/* Waits up to @timeout_ms for one. Its ssi_signo is 0 if none came. */
struct signalfd_siginfo interrupts_wait(int fd, int timeout_ms);
