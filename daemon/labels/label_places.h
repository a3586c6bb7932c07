/* SPDX-License-Identifier: GPL-2.0 */
/* Where the threads of a process keep their labels, as far as one mapped file tells. It is fit for anyone's files. */
#pragma once

#include <glib.h>

#include "uapi/kstrobe.h"

typedef struct label_places {
	struct kstrobe_labels by_format[KSTROBE_LABELS_FORMATS]; /* with no id, and with no size if there is none */
} LabelPlaces;

/* The file's code at @offset is mapped at @address. Returns NULL if it has no labels, and else something to g_free().
 */
LabelPlaces *label_places_read(int fd, guint64 offset, guint64 address);
