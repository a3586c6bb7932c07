/* SPDX-License-Identifier: GPL-2.0 */
/* A reading's leaf and labels, as a section of a window's key. */
#pragma once

#include "daemon/capture/runtime_frame.h"
#include "daemon/observation.h"

#define SECTION_READING (SECTION_FIRST_OWN + 2)

gsize window_reading_bytes(const struct reading *reading);

/* Writes that many bytes, and returns their end. */
guint8 *window_reading_write(const struct reading *reading, guint8 *to);

/* Sets the leaf and the labels, which point into @section. It has none if that is NULL. */
void window_reading_read(const struct kstrobe_section *section, struct reading *reading);
