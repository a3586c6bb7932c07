/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

/* Downloads a debug file from the servers in DEBUGINFOD_URLS. Returns 0 and sets @fd, or an enum worker_status. */
int fetch_debug_file(const char *build_id, int *fd);
