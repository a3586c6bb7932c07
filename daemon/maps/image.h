/* SPDX-License-Identifier: GPL-2.0 */
/* One process running one executable: from its fork or exec until its next exec or its end. */
#pragma once

#include <glib.h>
#include <sys/types.h>

#include "daemon/labels/otel.h"

/* What kernel threads have for an executable. */
#define EXECUTABLE_KERNEL "[kernel]"

typedef struct image {
	guint64 started_ns;    /* 0 if its start was not seen */
	char *executable;      /* a GRefString; written once, and read atomically */
	struct jit_watch *jit; /* likewise; from the first sample at which it has memory for compiled code */
	OtelKeys *otel_keys;   /* likewise; if it has a thread context */
	gint is_looked_at;     /* by the label finder, now; atomic */

	/* The drain thread's. */
	struct jit_watch *parent_jit; /* of the process that it is a fork of, or NULL */
	gboolean follows_jit;	      /* before its exec, the process had such memory */
	gboolean awaits_executable;   /* it has just called exec, which maps the executable first */
	guint64 window;		      /* the last one that holds it */
	guint64 looked_version;	      /* of its space, at the label finder's last look */
	guint64 looked_ns, next_look_ns;
	guint looks;
} Image;

/* References may be dropped on any thread. */
Image *image_create(guint64 started_ns);
Image *image_fork(const Image *parent, guint64 time_ns);
Image *image_ref(Image *image);
void image_unref(Image *image);

/* Has no effect if the executable is known. @path is as the kernel gives it. */
void image_set_executable(Image *image, const char *path);

/* NULL if it is unknown. */
static inline const char *image_executable(const Image *image)
{
	return g_atomic_pointer_get(&image->executable);
}

static inline OtelKeys *image_otel_keys(const Image *image)
{
	return g_atomic_pointer_get(&image->otel_keys);
}
