/* SPDX-License-Identifier: GPL-2.0 */
/* The label sets of a served timeline's events, as columns. Keys and texts are sent once each. */
#pragma once

#include "lib/format/columns.h"
#include "lib/timeline/threads.h"

#define TIMELINE_LABEL_COLUMNS 8

typedef struct timeline_labels TimelineLabels;

TimelineLabels *timeline_labels_create(const Profile *profile, const TimedThreads *threads);
void timeline_labels_destroy(TimelineLabels *labels);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TimelineLabels, timeline_labels_destroy)

/* The index of a profile's label set in the columns whose names begin with "set_". */
guint32 timeline_labels_add(TimelineLabels *labels, guint32 label_set);

/* Adds the member "texts" to @head. */
void timeline_labels_list(const TimelineLabels *labels, json_t *head, struct column columns[TIMELINE_LABEL_COLUMNS]);
