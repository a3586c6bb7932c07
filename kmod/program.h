/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Says which executable a sample is of, and holds that file for a moment, so that the reader can still open it.
 *
 * A sampler's files are a queue. The sample path adds at its head. It can never drop a reference, since that takes
 * locks; the worker does so at the tail, under the capture's lock.
 */
#ifndef KSTROBE_PROGRAM_H
#define KSTROBE_PROGRAM_H

#include <linux/jiffies.h>
#include <linux/workqueue.h>
#include <uapi/kstrobe.h>

struct capture;

struct program_tracker {
	/* Of the last sample. */
	u32 image_id, program_id, origin_id;
	unsigned long renewal; /* in jiffies: when its file must be held anew */

	struct program_queue *queue; /* NULL if nothing is held */
};

int program_tracker_allocate(struct program_tracker *tracker, gfp_t gfp, int node);
/* The sample path and the worker must have ended. */
void program_tracker_deinit(struct program_tracker *tracker);

void program_look_up_current(struct program_tracker *tracker, u32 image_id, u32 seed);

/* For the sample path. Fills in the ids that go with @sample's image id, whose memory is current->mm. */
static inline void program_track(struct program_tracker *tracker, struct kstrobe_sample *sample, u32 seed)
{
	if (tracker->image_id != sample->image_id || unlikely(time_after_eq(jiffies, tracker->renewal)))
		program_look_up_current(tracker, sample->image_id, seed);
	sample->program_id = tracker->program_id;
	sample->origin_id = tracker->origin_id;
}

/* Both with the capture's lock held. The first returns a descriptor. */
int program_open(struct capture *capture, const struct kstrobe_program *request);
void program_schedule_work(struct capture *capture);

void program_work(struct work_struct *work);

#endif
