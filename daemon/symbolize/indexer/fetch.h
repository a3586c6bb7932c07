/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

/* Downloads a debug file from @servers, or else DEBUGINFOD_URLS. Returns 0 and sets @fd, or an enum worker_status. */
int fetch_debug_file(const char *servers, const char *build_id, int *fd);
