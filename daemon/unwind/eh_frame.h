/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A copy of a file's .eh_frame, with an index of its functions, and what stands in for it in stubs and in Go. It never
 * changes, and any thread may use it.
 */
#pragma once

#include "lib/cursor.h"

/* A larger one is not read. */
#define EH_FRAME_MAX_BYTES (64U << 20)

typedef struct eh_frame EhFrame;

/* What one FDE and its CIE say. Addresses are those that the file was linked for. */
struct frame_program {
	struct cursor initial, own; /* call frame instructions */
	guint64 start, end;
	guint64 code_factor, data_factor;
	guint64 return_register;
	gboolean is_signal_frame;
};

/* NULL if the file has none. The result does not need the file. */
EhFrame *eh_frame_read(int fd);
EhFrame *eh_frame_ref(EhFrame *table);
void eh_frame_unref(EhFrame *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EhFrame, eh_frame_unref)

/* No two tables have the same, and none has 0. */
guint32 eh_frame_serial(const EhFrame *table);
gsize eh_frame_bytes(const EhFrame *table);

/* Whether the file's .eh_frame or its Go table is past the limit, and so is left out. */
gboolean eh_frame_is_partial(const EhFrame *table);

/* The linked address of the code at @offset in the file, or 0. */
guint64 eh_frame_address(const EhFrame *table, guint64 offset);

gboolean eh_frame_find(const EhFrame *table, guint64 address, struct frame_program *program);

/* Some linkers describe no PLT. Returns the code of the one that has @address, at *@offset, or NULL. */
GBytes *eh_frame_find_stubs(const EhFrame *table, guint64 address, gsize *offset);

/* Whether @address is in Go's code, at a point where that has no frame. */
gboolean eh_frame_is_frameless_go(const EhFrame *table, guint64 address);

/* A place in the table as a number, and back. */
guint32 eh_frame_place(const EhFrame *table, const struct cursor *cursor);
struct cursor eh_frame_cursor(const EhFrame *table, guint32 place);
