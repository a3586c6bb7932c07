// SPDX-License-Identifier: GPL-2.0
#include "tests/fuzz/shared/processes.h"

#include "tests/fuzz/shared/files.h"

enum change {
	CHANGE_EXIT = 1,
	CHANGE_RENEW,
};

guint32 fuzz_pid(guint64 number)
{
	return number % FUZZ_PROCESSES ? (1U << 23) + number % FUZZ_PROCESSES : 0;
}

static void renew(Processes *processes, pid_t pid)
{
	const struct mapping_report reports[] = {
		{ .start = 0x1000, .end = 0x4000, .path = FUZZ_MAPPING_PATH },
		{ .start = 0x10000,
		  .end = 0x20000,
		  .offset = fuzz_files_code_offset(),
		  .inode = FUZZ_FOUND_INODE,
		  .path = "/nonexistent/app" },
		{ .start = 0x20000, .end = 0x30000, .inode = FUZZ_FOUND_INODE + 1, .path = "/nonexistent/\033\xff.so" },
	};

	processes_fork(processes, -1, pid, 0);
	processes_exec(processes, pid, 0);
	for (guint i = 0; i < G_N_ELEMENTS(reports); i++)
		processes_map(processes, pid, &reports[i]);
}

void fuzz_processes_renew(Processes *processes)
{
	for (guint i = 0; i < FUZZ_PROCESSES; i++)
		renew(processes, (pid_t)fuzz_pid(i));
}

void fuzz_processes_change(Processes *processes, guint choice)
{
	enum change change = choice / FUZZ_PROCESSES % 4;

	if (change == CHANGE_EXIT)
		processes_exit(processes, (pid_t)fuzz_pid(choice));
	else if (change == CHANGE_RENEW)
		renew(processes, (pid_t)fuzz_pid(choice));
}
