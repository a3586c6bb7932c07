// SPDX-License-Identifier: GPL-2.0
#include "daemon/sinks/push/backlog.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "lib/error.h"
#include "lib/read/batches.h"

/* It has one length and is written in place, so neither SIGKILL nor a full disk can leave half of it. */
#define CURSOR_BYTES 80

/* What is left of one file. */
struct stretch {
	char *path;
	guint64 number;
	guint64 start, end;
	guint64 batches;
};

struct backlog {
	char *cursor_path;
	char *cursor_file; /* without its folder; or NULL */
	guint64 cursor_offset;
	gboolean cursor_fails;

	GQueue stretches;
	guint64 known_number, known_end; /* of the newest batch */
	struct backlog_figures *figures;
};

static Input *open_at(const char *path, guint64 offset)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return NULL;
	lseek(fd, (off_t)offset, SEEK_SET);
	return input_from_socket(fd, path);
}

/*
 * The size of the frame ahead, or 0 if the rest of the file holds none. What is damaged reaches up to the next frame,
 * and stands for one, so that it is refused and counted.
 */
static gsize peek_frame(Input *input, const guint8 **data)
{
	for (gsize wanted = 1, size;; wanted = 2 * size) {
		const guint8 *next;
		gsize length;

		*data = input_peek(input, wanted, &size);
		if (!size)
			return 0;
		length = ZSTD_findFrameCompressedSize(*data, size);
		if (!ZSTD_isError(length))
			return length;
		if (size >= wanted && ZSTD_getErrorCode(length) == ZSTD_error_srcSize_wrong)
			continue;

		next = batches_find_frame(*data + 1, size - 1);
		if (next || size < wanted)
			return next ? next - *data : 0;
	}
}

void backlog_add(Backlog *backlog, const struct batch_place *place)
{
	struct stretch *last = g_queue_peek_tail(&backlog->stretches);

	if (place->number < backlog->known_number ||
	    (place->number == backlog->known_number && place->offset < backlog->known_end))
		return;
	if (!last || last->number != place->number) {
		last = g_new(struct stretch, 1);
		*last = (struct stretch){ g_strdup(place->path), place->number, place->offset, place->offset, 0 };
		g_queue_push_tail(&backlog->stretches, last);
	}

	backlog->known_number = place->number;
	backlog->known_end = place->offset + place->bytes;
	backlog->figures->bytes += backlog->known_end - last->end;
	backlog->figures->batches++;
	last->end = backlog->known_end;
	last->batches++;
}

static gboolean survey_file(Backlog *backlog, const char *path, guint64 offset, GError **error)
{
	g_autoptr(Input) input = open_at(path, offset);
	struct batch_place place = { path, batch_folder_number_of(path), offset, 0 };
	const guint8 *data;

	if (!input)
		return errno == ENOENT || error_errno(error, "cannot read %s", path);
	for (; (place.bytes = peek_frame(input, &data)); place.offset += place.bytes) {
		backlog_add(backlog, &place);
		input_skip(input, place.bytes);
	}
	return TRUE;
}

/* The oldest files go first, so if the cursor's file has gone, all that are left are newer, whatever their numbers. */
static gboolean survey(Backlog *backlog, const char *folder, GError **error)
{
	g_autoptr(GPtrArray) paths = batch_folder_list(folder, error);
	g_autofree char *reached = g_build_filename(folder, backlog->cursor_file, NULL);
	gboolean is_found;
	guint first = 0;

	if (!paths)
		return FALSE;
	is_found = g_ptr_array_find_with_equal_func(paths, reached, g_str_equal, &first);
	for (guint i = first; i < paths->len; i++)
		if (!survey_file(backlog, paths->pdata[i], is_found && i == first ? backlog->cursor_offset : 0, error))
			return FALSE;
	return TRUE;
}

/* Without one that makes sense, all is sent. */
static gboolean read_cursor(Backlog *backlog, GError **error)
{
	g_autoptr(GError) fault = NULL;
	g_autofree char *text = NULL;
	g_auto(GStrv) words = NULL;

	if (!g_file_get_contents(backlog->cursor_path, &text, NULL, &fault))
		return fault->code == G_FILE_ERROR_NOENT || error_failed(error, "%s", fault->message);
	words = g_strsplit(g_strstrip(text), " ", 2);
	if (g_strv_length(words) == 2 &&
	    g_ascii_string_to_unsigned(words[1], 10, 0, G_MAXINT64, &backlog->cursor_offset, NULL))
		backlog->cursor_file = g_strdup(words[0]);
	return TRUE;
}

Backlog *backlog_open(const char *folder, const char *name, struct backlog_figures *figures, GError **error)
{
	g_autoptr(Backlog) backlog = g_new(Backlog, 1);

	*backlog = (Backlog){ .cursor_path = g_strdup_printf("%s/%s.cursor", folder, name), .figures = figures };
	return read_cursor(backlog, error) && survey(backlog, folder, error) ? g_steal_pointer(&backlog) : NULL;
}

/* Returns how many batches it had. */
static guint64 drop_oldest(Backlog *backlog)
{
	g_autofree struct stretch *stretch = g_queue_pop_head(&backlog->stretches);

	backlog->figures->batches -= stretch->batches;
	backlog->figures->bytes -= stretch->end - stretch->start;
	g_free(stretch->path);
	return stretch->batches;
}

void backlog_destroy(Backlog *backlog)
{
	while (backlog->stretches.length)
		drop_oldest(backlog);
	g_free(backlog->cursor_path);
	g_free(backlog->cursor_file);
	g_free(backlog);
}

void backlog_prune(Backlog *backlog)
{
	const struct stretch *oldest;

	while ((oldest = g_queue_peek_head(&backlog->stretches)) && access(oldest->path, F_OK) && errno == ENOENT)
		backlog->figures->evicted += drop_oldest(backlog);
}

gboolean backlog_take(Backlog *backlog, guint max_batches, guint64 enough_bytes, GPtrArray *frames, GError **error)
{
	struct stretch *oldest = g_queue_peek_head(&backlog->stretches);
	g_autoptr(Input) input = oldest ? open_at(oldest->path, oldest->start) : NULL;
	const guint8 *data;
	gsize size = 0;

	if (!oldest)
		return TRUE;
	if (!input && errno != ENOENT)
		return error_errno(error, "cannot read %s", oldest->path);
	g_free(backlog->cursor_file);
	backlog->cursor_file = g_path_get_basename(oldest->path);
	backlog->cursor_offset = oldest->start;

	while (input && oldest->batches && frames->len < max_batches && input_offset(input) < enough_bytes) {
		size = peek_frame(input, &data);
		size = MIN(size, oldest->end - oldest->start);
		if (!size)
			break;
		g_ptr_array_add(frames, g_bytes_new(data, size));
		input_skip(input, size);
		oldest->start += size;
		oldest->batches--;
		backlog->figures->bytes -= size;
		backlog->figures->batches--;
	}
	if (!oldest->batches || !size)
		backlog->figures->evicted += drop_oldest(backlog);
	return TRUE;
}

void backlog_pass(Backlog *backlog, GBytes *frame)
{
	backlog->cursor_offset += g_bytes_get_size(frame);
}

void backlog_save(Backlog *backlog)
{
	g_autofree char *words = g_strdup_printf("%s %" G_GUINT64_FORMAT, backlog->cursor_file, backlog->cursor_offset);
	g_autofree char *line = g_strdup_printf("%-*s\n", CURSOR_BYTES - 1, words);
	int fd = open(backlog->cursor_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	gboolean fails = fd < 0 || write(fd, line, CURSOR_BYTES) != CURSOR_BYTES || ftruncate(fd, CURSOR_BYTES);

	if (fails && !backlog->cursor_fails)
		notice("cannot write %s: %s; after a restart, some batches will be sent again", backlog->cursor_path,
		       g_strerror(errno));
	backlog->cursor_fails = fails;
	if (fd >= 0)
		close(fd);
}
