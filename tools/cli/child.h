/* SPDX-License-Identifier: GPL-2.0 */
/* The command that is being profiled. It is forked before sampling starts, and held back until then. */
#pragma once

#include <glib.h>

typedef struct child {
	pid_t pid;  /* 0 once it has been waited for */
	int gate;   /* our end of a socket to it, until it has exec'd */
	int status; /* as a shell would give it */
	const char *name;
	char **environment; /* the caller may set it before child_fork(); NULL for our own */
} Child;

/* Call it before there are threads. With @quiet_stdout, the command's output goes to stderr. */
gboolean child_fork(Child *child, char **command, gboolean quiet_stdout, GError **error);

/* Lets it exec, and fails if it cannot. */
gboolean child_release(Child *child, GError **error);

/* Without waiting. Sets the status if it has. */
gboolean child_has_ended(Child *child);

/* One that was never released ends without running. */
void child_deinit(Child *child);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Child, child_deinit)
