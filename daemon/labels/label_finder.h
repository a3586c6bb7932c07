/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Looks through the files of sampled processes for thread labels, on threads of its own, and tells the module where
 * they are. The file that has them need not be on any stack, so this cannot be left to the file finder. A process with
 * labels is looked at again each second, since the module may forget it, and it may name more keys.
 */
#pragma once

#include "daemon/maps/processes.h"

typedef struct label_finder LabelFinder;

LabelFinder *label_finder_create(Programs *programs);

/* Threads that a file system holds up are left behind, and clean up after themselves. */
void label_finder_destroy(LabelFinder *finder);

void label_finder_look(LabelFinder *finder, const struct process *process, const struct kstrobe_sample *sample);

/* For each sample with user frames, on the drain thread. Never waits. */
static inline void label_finder_note_sample(LabelFinder *finder, const struct process *process,
					    const struct kstrobe_sample *sample)
{
	if (G_UNLIKELY(process->image->looked_version != process->space->version ||
		       sample->record.time_ns >= process->image->next_look_ns))
		label_finder_look(finder, process, sample);
}
