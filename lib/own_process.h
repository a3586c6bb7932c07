/* SPDX-License-Identifier: GPL-2.0 */
/* Settings of our own process. A profiled command would inherit them, so they come after its fork. */
#pragma once

/* A capture takes descriptors for each CPU. */
void own_process_raise_file_limit(void);

/* A closed pipe or a limit on the size of files is then an error to report, and not our end. */
void own_process_survive_failed_writes(void);
