// SPDX-License-Identifier: GPL-2.0
/* A piece that cannot be read says nothing trustworthy of its own length, so the next is sought from just inside it. */
#include "lib/read/batches.h"

#include <string.h>
#include <zstd.h>

#include "lib/batch.h"
#include "lib/error.h"
#include "lib/protobuf.h"
#include "lib/read/depth.h"

#define FRAME_MAGIC		"\x28\xb5\x2f\xfd"
#define FRAME_MAGIC_BYTES	4
#define FRAME_HEADER_MAX_BYTES	18
#define FRAME_MAX_CONTENT_BYTES ((gsize)BATCH_MAX_BYTES + VARINT_MAX_BYTES)

/* A message opens with its id: the tag of field 1, and its length. */
#define MESSAGE_OPENING	      "\x0a\x10"
#define MESSAGE_OPENING_BYTES 2
#define LENGTH_MAX_BYTES      5

/* What it costs to try a piece, however small it is. */
#define ATTEMPT_BYTES 1024

/* Enough to tell that a piece begins, in either framing. */
#define SEARCH_OVERLAP_BYTES 8

struct reader {
	Input *input;
	Merger *merger;
	ZSTD_DCtx *zstd;
	GByteArray *content; /* of the current frame */

	guint64 batches;
	guint64 whole_bytes; /* of the pieces that held them */
	guint64 wasted_bytes;
	GError *damage; /* the first */
	GError *fatal;
};

struct framing {
	const guint8 *(*find)(const guint8 *data, gsize size);
	/* Moves forward, whether it succeeds or not. */
	gboolean (*read_piece)(struct reader *reader, GError **damage);
};

const guint8 *batches_find_frame(const guint8 *data, gsize size)
{
	return memmem(data, size, FRAME_MAGIC, FRAME_MAGIC_BYTES);
}

gboolean batches_look_plain(const guint8 *data, gsize size)
{
	guint64 length;
	gsize header = varint_read(data, MIN(size, LENGTH_MAX_BYTES), &length);

	return header && length >= MESSAGE_OPENING_BYTES + PROFILE_ID_BYTES && size >= header + MESSAGE_OPENING_BYTES &&
	       !memcmp(data + header, MESSAGE_OPENING, MESSAGE_OPENING_BYTES);
}

static const guint8 *find_plain(const guint8 *data, gsize size)
{
	for (gsize i = 0; i < size; i++)
		if (batches_look_plain(data + i, size - i))
			return data + i;
	return NULL;
}

static gboolean fail_cut(GError **error)
{
	return error_failed(error, "it is cut short");
}

static gboolean fail_too_large(GError **error)
{
	return error_failed(error, "it is larger than the limit of %u MiB", BATCH_MAX_BYTES >> 20);
}

static Profile *decode_delimited(const guint8 *data, gsize size, gsize *used, GError **error)
{
	guint64 length;
	gsize header = varint_read(data, size, &length);

	*used = header;
	if (header && length > BATCH_MAX_BYTES) {
		fail_too_large(error);
		return NULL;
	}
	if (!header || length > size - header) {
		fail_cut(error);
		return NULL;
	}

	*used += length;
	return refuse_deep_stacks(batch_decode(data + header, length, error), error);
}

Profile *batches_peek_plain(Input *input, gsize *size, GError **error)
{
	gsize available;
	const guint8 *data = input_peek_delimited(input, BATCH_MAX_BYTES, &available);

	return decode_delimited(data, available, size, error);
}

static void keep(struct reader *reader, Profile *batch)
{
	reader->batches++;
	merger_add(reader->merger, batch, &reader->fatal);
}

static gboolean read_plain_piece(struct reader *reader, GError **damage)
{
	gsize size, available;
	Profile *batch = batches_peek_plain(reader->input, &size, damage);
	const guint8 *data = input_peek(reader->input, 1, &available);
	guint64 length;

	if (!batch) {
		/* Past the whole length, or its last byte could be taken for a shorter one. */
		gsize header = varint_read(data, MIN(available, LENGTH_MAX_BYTES), &length);

		input_skip(reader->input, batches_look_plain(data, available) ? header : 1);
		reader->wasted_bytes += size;
		return FALSE;
	}

	keep(reader, batch);
	input_skip(reader->input, size);
	return TRUE;
}

/* Fills reader->content from the frame ahead, which stays in the input. Sets @used to how much of that it read. */
static gboolean expand_frame(struct reader *reader, gsize *used, GError **damage)
{
	GByteArray *content = reader->content;
	ZSTD_inBuffer in = { 0 };
	guint64 declared;
	gsize status;

	g_byte_array_set_size(content, 0);
	in.src = input_peek(reader->input, FRAME_HEADER_MAX_BYTES, &in.size);
	declared = ZSTD_getFrameContentSize(in.src, in.size);
	if (declared > FRAME_MAX_CONTENT_BYTES && declared < ZSTD_CONTENTSIZE_ERROR)
		return fail_too_large(damage);

	ZSTD_DCtx_reset(reader->zstd, ZSTD_reset_session_only);
	do {
		ZSTD_outBuffer out = { .size = content->len + ZSTD_DStreamOutSize(), .pos = content->len };
		gsize before = in.pos + out.pos;

		out.dst = g_byte_array_set_size(content, out.size)->data;
		in.src = input_peek(reader->input, in.pos + 1, &in.size);
		status = ZSTD_decompressStream(reader->zstd, &out, &in);
		g_byte_array_set_size(content, out.pos);
		*used = in.pos;

		if (ZSTD_isError(status))
			return error_failed(damage, "zstd: %s", ZSTD_getErrorName(status));
		if (out.pos > FRAME_MAX_CONTENT_BYTES || in.pos > ZSTD_COMPRESSBOUND(FRAME_MAX_CONTENT_BYTES))
			return fail_too_large(damage);
		if (status && in.pos + out.pos == before)
			return fail_cut(damage);
	} while (status);
	return TRUE;
}

/* We write one batch to a frame, but a stream that went through the zstd command has them all in one. */
static gboolean decode_content(struct reader *reader, GError **damage)
{
	const GByteArray *content = reader->content;

	for (gsize at = 0, used; at < content->len && !reader->fatal; at += used) {
		Profile *batch = decode_delimited(content->data + at, content->len - at, &used, damage);

		if (!batch)
			return FALSE;
		keep(reader, batch);
	}
	return TRUE;
}

static gboolean read_frame(struct reader *reader, GError **damage)
{
	gsize used = 0;
	gboolean expanded = expand_frame(reader, &used, damage);
	gboolean whole = expanded && decode_content(reader, damage);

	if (!whole)
		reader->wasted_bytes += used + reader->content->len;
	input_skip(reader->input, expanded ? used : 1);
	return whole;
}

static gboolean gave_up(const struct reader *reader)
{
	return reader->wasted_bytes > BATCHES_MAX_WASTED_BYTES;
}

static void seek_piece(struct reader *reader, const struct framing *framing)
{
	while (!gave_up(reader)) {
		gsize size, passed;
		const guint8 *data = input_peek(reader->input, 2UL * SEARCH_OVERLAP_BYTES, &size);
		const guint8 *piece = framing->find(data, size);
		gboolean last = size < 2UL * SEARCH_OVERLAP_BYTES;

		if (piece)
			passed = piece - data;
		else
			passed = last ? size : size - SEARCH_OVERLAP_BYTES;
		input_skip(reader->input, passed);
		reader->wasted_bytes += passed;
		if (piece || last)
			return;
	}
}

static gboolean conclude(struct reader *reader, GError **error)
{
	const char *name = input_name(reader->input);
	g_autoptr(GError) interruption = NULL;

	if (!reader->batches && !input_check(reader->input, error))
		return FALSE;
	if (!reader->batches)
		return error_failed(error, "%s holds no whole kstrobe batch%s%s", name, reader->damage ? ": " : "",
				    reader->damage ? reader->damage->message : "");

	if (!input_check(reader->input, &interruption))
		merger_warn(reader->merger, "warning: %s; the batches before that are kept", interruption->message);
	if (reader->damage)
		merger_warn(reader->merger,
			    "warning: %s is cut or damaged: %s. Whole batches kept: %" G_GUINT64_FORMAT
			    "; bytes skipped: %" G_GUINT64_FORMAT,
			    name, reader->damage->message, reader->batches,
			    input_offset(reader->input) - reader->whole_bytes);
	if (gave_up(reader))
		merger_warn(reader->merger,
			    "warning: %s has more damage than the limit of %u GiB; the rest is not read", name,
			    BATCHES_MAX_WASTED_BYTES >> 30);
	return TRUE;
}

static gboolean read_pieces(struct reader *reader, const struct framing *framing, GError **error)
{
	gboolean done;

	while (!reader->fatal && !gave_up(reader) && !input_at_end(reader->input)) {
		guint64 offset = input_offset(reader->input);
		g_autoptr(GError) damage = NULL;

		if (framing->read_piece(reader, &damage)) {
			reader->whole_bytes += input_offset(reader->input) - offset;
			continue;
		}

		if (!reader->damage)
			error_failed(&reader->damage, "the batch at byte %" G_GUINT64_FORMAT " cannot be read (%s)",
				     offset, damage->message);
		reader->wasted_bytes += ATTEMPT_BYTES;
		seek_piece(reader, framing);
	}

	done = !reader->fatal && conclude(reader, error);
	if (reader->fatal)
		g_propagate_error(error, reader->fatal);
	g_clear_error(&reader->damage);
	return done;
}

gboolean read_framed_batches(Input *input, Merger *merger, GError **error)
{
	g_autoptr(GByteArray) content = g_byte_array_new();
	struct reader reader = { .input = input, .merger = merger, .zstd = ZSTD_createDCtx(), .content = content };
	gboolean done;

	if (!reader.zstd)
		g_error("no memory to read %s", input_name(input));
	done = read_pieces(&reader, &(struct framing){ batches_find_frame, read_frame }, error);
	ZSTD_freeDCtx(reader.zstd);
	return done;
}

gboolean read_plain_batches(Input *input, Merger *merger, GError **error)
{
	struct reader reader = { .input = input, .merger = merger };

	return read_pieces(&reader, &(struct framing){ find_plain, read_plain_piece }, error);
}
