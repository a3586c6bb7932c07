/* SPDX-License-Identifier: GPL-2.0 */
/* What keeps a file that exploits a parser from gaining anything by it. */
#pragma once

#include "daemon/symbolize/indexer/protocol.h"

/* Root becomes nobody, where that user exists. Everyone loses all capabilities, and any way to gain some. */
gboolean sandbox_drop_privileges(void);

gboolean sandbox_limit(const struct job *job);

/*
 * Leaves the process only its memory and its descriptors. What libraries try to open is asked for on @socket. FALSE if
 * the kernel has no seccomp filters and we are still root.
 */
gboolean sandbox_seal(int socket, const struct job *job);
