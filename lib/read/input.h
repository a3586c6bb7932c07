/* SPDX-License-Identifier: GPL-2.0 */
/* Bytes from a file, pipe or socket, with as much look-ahead as the reader asks for. */
#pragma once

#include <glib.h>

/* The most that a gzip file may expand to. */
#define INPUT_MAX_GUNZIPPED_BYTES (256U << 20)

typedef struct input Input;

/* "-" is standard input. A gzip file gives its content. */
Input *input_open(const char *path, GError **error);

/* Takes @fd over, and never waits for more bytes than were asked for. */
Input *input_from_socket(int fd, const char *name);

void input_destroy(Input *input);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Input, input_destroy)

/* The bytes ahead, valid until the next peek. There are fewer than @wanted only at the end, or after an error. */
const guint8 *input_peek(Input *input, gsize wanted, gsize *size);

/* As many as a varint and the message of that length take, or only the varint if it says more than @max_bytes. */
const guint8 *input_peek_delimited(Input *input, gsize max_bytes, gsize *size);

/* Passes over bytes that have been peeked at. */
void input_skip(Input *input, gsize size);

gboolean input_at_end(Input *input);
guint64 input_offset(const Input *input);
const char *input_name(const Input *input);

/* Fails if an error ended the input early. */
gboolean input_check(const Input *input, GError **error);
