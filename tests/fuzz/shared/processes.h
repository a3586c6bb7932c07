/* SPDX-License-Identifier: GPL-2.0 */
/* The four processes of a made-up machine. */
#pragma once

#include "daemon/maps/processes.h"

#define FUZZ_PROCESSES 4

/* Of memory that is neither a file nor compiled code, for which another thread would search the machine. */
#define FUZZ_MAPPING_PATH "[virtual]"

/* Zero, or a pid that is too large for any real process. */
guint32 fuzz_pid(guint64 number);

/* Each then has that memory from 0x1000 up to 0x4000, a file from 0x10000, and one that is gone from 0x20000. */
void fuzz_processes_renew(Processes *processes);

/* The two low bits of @choice pick a process, and the next two whether it exits, starts anew or goes on. */
void fuzz_processes_change(Processes *processes, guint choice);
