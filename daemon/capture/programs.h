/* SPDX-License-Identifier: GPL-2.0 */
/* What the module does for the programs that it samples. For any thread, and it may outlive the capture. */
#pragma once

#include <glib.h>

#include "uapi/kstrobe.h"

typedef struct programs Programs;

/* @device_fd stays the caller's, who must call programs_detach() before closing it. */
Programs *programs_create(int device_fd);
void programs_detach(Programs *programs);
Programs *programs_ref(Programs *programs);
void programs_unref(Programs *programs);

/* An O_PATH descriptor of what the module holds for a recent sample, or -1. @flags are KSTROBE_PROGRAM_ values. */
int programs_open(Programs *programs, guint32 program_id, guint32 flags);

void programs_add_python(Programs *programs, const struct kstrobe_python *python);
void programs_add_labels(Programs *programs, const struct kstrobe_labels *labels);
