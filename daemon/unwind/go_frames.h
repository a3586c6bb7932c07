/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Go has frame pointers and no .eh_frame. They miss the caller of code that has no frame: most leaves, and the two ends
 * of any function. This lists that code, from the runtime's own table.
 */
#pragma once

#include "daemon/symbolize/elf_layout.h"

/* A larger table is not read. */
#define GO_FRAMES_MAX_TABLE_BYTES (64U << 20)

typedef struct go_frames GoFrames;

/* NULL if it is no Go program that we can read, as when *@is_too_large. The result does not need the file. */
GoFrames *go_frames_read(const struct elf_layout *layout, gboolean *is_too_large);
void go_frames_destroy(GoFrames *frames);
gsize go_frames_bytes(const GoFrames *frames);

/* Whether the stack at @address, which the file was linked for, is as the call left it. */
gboolean go_frames_is_frameless(const GoFrames *frames, guint64 address);
