/* SPDX-License-Identifier: GPL-2.0 */
/* A frame as reports show it: a function, or a label's value that stands above the stacks. */
#pragma once

#include "lib/view.h"

#define FRAME_UNKNOWN  "[unknown]"
#define FRAME_NO_STACK "[no stack]"

/* Ends a kernel frame's name: in folded stacks, and in text for people. */
#define KERNEL_MARK_FOLDED "_[k]"
#define KERNEL_MARK_TEXT   " [k]"

enum call_kind {
	CALL_USER = FRAME_NATIVE,
	CALL_KERNEL = FRAME_KERNEL,
	CALL_MARKER = FRAME_MARKER,
	CALL_ROOT,
	CALL_TEXT_LABEL,
	CALL_NUMBER_LABEL,
	CALL_MISSING_LABEL,
};

/* Its strings are untrusted. One that a view does not ask for is empty. A key, so it has no padding. */
struct frame {
	const char *name;   /* of the function; for a label, its value */
	const char *binary; /* its path */
	const char *file;
	const char *key; /* of a label */
	guint32 kind;
	guint32 line;
};

/* The function of @line, which is @location's line or one of its callers, or else "file+0xoffset". */
char *frame_name(const Profile *profile, const struct location *location, guint32 line, const struct view *view);

/* Its path. A marker, which is in no binary, gives its own name. */
const char *frame_binary_name(const Profile *profile, const struct location *location);

/* The source file of @line. Without one, a marker gives its own name, and others "[kernel]" or FRAME_UNKNOWN. */
const char *frame_file_name(const Profile *profile, const struct location *location, guint32 line);

/* What @frame has for @key, any of a view's but the line. */
const char *frame_text(const struct frame *frame, const char *key);

/* For formats that carry a marker by its name alone. */
gboolean frame_name_is_marker(const char *name);

/* What to call a frame within a stack, fit for a terminal. A kernel frame's title ends in @kernel_mark. */
char *frame_title(const struct frame *frame, const char *kernel_mark);

/* The same with its file, line and binary, where it has them. */
char *frame_full_title(const struct frame *frame, const char *kernel_mark);

/* "user", "kernel", "marker" or "label". */
const char *frame_kind_name(const struct frame *frame);

/* By name. Only equal frames compare equal, so reports do not depend on the order of their input. */
int frame_compare(const struct frame *a, const struct frame *b);
