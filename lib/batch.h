/* SPDX-License-Identifier: GPL-2.0 */
/* A profile as a kstrobe.v1.Batch message. */
#pragma once

#include "lib/profile.h"

/* Readers refuse a longer message. */
#define BATCH_MAX_BYTES (256U << 20)

/* The message after its length as a varint: one piece of the stream. */
GBytes *batch_encode(const Profile *profile);

/* The message without its length. */
GBytes *batch_pack(const Profile *profile);

/* Takes the message without its length. Every id in it is checked. */
Profile *batch_decode(const guint8 *message, gsize size, GError **error);

/* Wraps what batch_encode() made in a checksummed zstd frame: one piece of a file. */
GBytes *batch_compress(GBytes *encoded);
