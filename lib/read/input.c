// SPDX-License-Identifier: GPL-2.0
#include "lib/read/input.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "lib/error.h"
#include "lib/protobuf.h"

#define READ_BYTES (64 << 10)

struct input {
	char *name;
	int fd;
	gzFile file; /* owns the descriptor, unless that is a socket's */
	guint8 *buffer;
	gsize capacity, start, end;
	guint64 offset; /* of buffer[start] */
	gboolean ended;
	GError *error;
};

Input *input_from_socket(int fd, const char *name)
{
	Input *input = g_new0(Input, 1);

	input->name = g_strdup(name);
	input->fd = fd;
	input->capacity = READ_BYTES;
	input->buffer = g_malloc(input->capacity);
	return input;
}

Input *input_open(const char *path, GError **error)
{
	gboolean standard = g_str_equal(path, "-");
	const char *name = standard ? "standard input" : path;
	int fd = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	Input *input;

	if (fd < 0) {
		error_errno(error, "cannot open %s", name);
		return NULL;
	}

	input = input_from_socket(fd, name);
	input->file = gzdopen(fd, "r");
	if (!input->file)
		g_error("no memory to read %s", name);
	return input;
}

void input_destroy(Input *input)
{
	if (!input)
		return;
	if (input->file)
		gzclose(input->file);
	else
		close(input->fd);
	g_clear_error(&input->error);
	g_free(input->buffer);
	g_free(input->name);
	g_free(input);
}

static gsize read_socket(Input *input)
{
	gssize size = TEMP_FAILURE_RETRY(read(input->fd, input->buffer + input->end, READ_BYTES));

	if (size < 0)
		error_errno(&input->error, "cannot read %s", input->name);
	return MAX(size, 0);
}

static gsize read_file(Input *input)
{
	int size = gzread(input->file, input->buffer + input->end, READ_BYTES);
	int status = Z_OK;

	if (size <= 0)
		gzerror(input->file, &status);

	if (status == Z_ERRNO)
		error_errno(&input->error, "cannot read %s", input->name);
	else if (status != Z_OK)
		error_failed(&input->error, "the gzip data in %s is %s", input->name,
			     status == Z_BUF_ERROR ? "cut short" : "damaged");
	else if (!gzdirect(input->file) && input->offset + input->end - input->start + size > INPUT_MAX_GUNZIPPED_BYTES)
		error_failed(&input->error, "%s expands to more than the limit of %u MiB for a gzip file", input->name,
			     INPUT_MAX_GUNZIPPED_BYTES >> 20);
	return input->error ? 0 : size;
}

/* The buffer grows with what has arrived, not with what was asked for: that may be a damaged length. */
static void make_room(Input *input)
{
	gsize held = input->end - input->start;

	if (input->capacity - input->end >= READ_BYTES)
		return;

	if (input->start)
		memmove(input->buffer, input->buffer + input->start, held);
	input->start = 0;
	input->end = held;
	if (input->capacity < held * 2 + READ_BYTES) {
		input->capacity = held * 2 + READ_BYTES;
		input->buffer = g_realloc(input->buffer, input->capacity);
	}
}

const guint8 *input_peek(Input *input, gsize wanted, gsize *size)
{
	while (input->end - input->start < wanted && !input->ended) {
		gsize added;

		make_room(input);
		added = input->file ? read_file(input) : read_socket(input);
		input->end += added;
		input->ended = !added;
	}
	*size = input->end - input->start;
	return input->buffer + input->start;
}

const guint8 *input_peek_delimited(Input *input, gsize max_bytes, gsize *size)
{
	const guint8 *data = NULL;
	guint64 length = 0;
	gsize header = 0;

	for (gsize wanted = 1; wanted <= VARINT_MAX_BYTES && !header; wanted++) {
		data = input_peek(input, wanted, size);
		header = varint_read(data, *size, &length);
	}
	return header && length <= max_bytes ? input_peek(input, header + length, size) : data;
}

void input_skip(Input *input, gsize size)
{
	input->start += size;
	input->offset += size;
}

gboolean input_at_end(Input *input)
{
	gsize size;

	input_peek(input, 1, &size);
	return !size;
}

guint64 input_offset(const Input *input)
{
	return input->offset;
}

const char *input_name(const Input *input)
{
	return input->name;
}

gboolean input_check(const Input *input, GError **error)
{
	if (input->error)
		g_propagate_error(error, g_error_copy(input->error));
	return !input->error;
}
