/* SPDX-License-Identifier: GPL-2.0 */
/* Names a window's frames in compiled code, each as of its sample's time. */
#pragma once

#include "daemon/window_profile.h"

typedef struct jit_namer JitNamer;

/* Has the files of the window's processes read. */
JitNamer *jit_namer_create(const Window *window, JitReader *reader, Profile *profile);

/* Adds notices for what was lacking. */
void jit_namer_finish(JitNamer *namer);

/* The frame, which lasts as long as @namer, or NULL if there is no name. It may wait for the files. */
const RuntimeFrame *jit_namer_find(JitNamer *namer, const Image *image, guint64 address, guint64 time_ns);
