/* SPDX-License-Identifier: GPL-2.0 */
/* Conventions by which what pprof has no field for survives being written and read again. */
#pragma once

#include "pprof/profile.pb-c.h"

/* A sample type with this name, or with this after "EVENT_", counts the samples whose weights are in the next type. */
#define PPROF_SAMPLES "samples"

/* pprof drops a sample that has no location, so an empty stack is given one, named FRAME_NO_STACK. */

/* Kernel code lies in the upper half of the address space, as it does on every machine that we support. */
#define PPROF_KERNEL_START 0xffff800000000000ULL
