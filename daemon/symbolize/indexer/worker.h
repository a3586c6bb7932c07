/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

/* Does the one job that arrives on @socket, and returns the process's exit status. It frees nothing that exit will. */
int worker_run(int socket);
