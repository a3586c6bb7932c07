// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/jit/jitdump.h"

#include <sys/stat.h>
#include <unistd.h>

#include "daemon/capture/clock.h"
#include "lib/cursor.h"

#define MAGIC		 0x4a695444
#define VERSION		 1
#define FLAG_OWN_CLOCK	 1
#define READ_AHEAD_BYTES 65536

/* V8 puts this in the header's padding, and shifts each line by the ELF header that `perf inject` would add. */
#define V8_MARK	      0xdeadbeef
#define V8_LINE_SHIFT 0x40
#define SAME_FILE     "\xff"

enum record_type {
	RECORD_LOAD,
	RECORD_MOVE,
	RECORD_LINES,
};

struct file_header {
	guint32 magic, version, size, machine, padding, pid;
	guint64 time, flags;
};

struct record_header {
	guint32 type, size;
	guint64 time;
};

/* Followed by the name and the code. */
struct load_record {
	guint32 pid, tid;
	guint64 mapped_at, start, size, index;
};

struct move_record {
	guint32 pid, tid;
	guint64 mapped_at, from, to, size, index;
};

struct jitdump {
	CodeTable *table;
	struct file_header header;
	gint64 offset; /* of the first record that is unread */
	guint64 started_ns, looked_ns;
	GBytes *lines; /* the last such record, if no load has followed */
	const char *problem;
};

struct reading {
	int fd;
	gint64 end;
	guint64 now_ns;
	GByteArray *bytes; /* of the file */
	gint64 bytes_offset;
};

Jitdump *jitdump_create(CodeTable *table, guint64 started_ns)
{
	Jitdump *dump = g_new0(Jitdump, 1);

	dump->table = table;
	dump->started_ns = started_ns;
	return dump;
}

void jitdump_destroy(Jitdump *dump)
{
	g_clear_pointer(&dump->lines, g_bytes_unref);
	g_free(dump);
}

/* Valid until the next call. It has failed if the file is shorter. */
static struct cursor read_at(struct reading *reading, gint64 offset, gsize size)
{
	struct cursor all;

	if (offset + (gint64)size > reading->bytes_offset + reading->bytes->len) {
		gssize got;

		g_byte_array_set_size(reading->bytes, MAX(size, READ_AHEAD_BYTES));
		got = pread(reading->fd, reading->bytes->data, reading->bytes->len, offset);
		g_byte_array_set_size(reading->bytes, MAX(got, 0));
		reading->bytes_offset = offset;
	}
	all = (struct cursor){ reading->bytes->data + (offset - reading->bytes_offset),
			       reading->bytes->data + reading->bytes->len, FALSE };
	return cursor_take(&all, size);
}

static gboolean take_struct(struct cursor *cursor, void *to, gsize size)
{
	struct cursor bytes = cursor_take(cursor, size);

	if (!bytes.failed)
		memcpy(to, bytes.at, size);
	return !bytes.failed;
}

static const char *take_text(struct cursor *cursor)
{
	struct cursor text = cursor_take(cursor, strnlen((const char *)cursor->at, cursor->end - cursor->at) + 1);

	return text.failed ? NULL : (const char *)text.at;
}

static int compare_lines(const void *a, const void *b)
{
	guint32 first = ((const struct code_line *)a)->offset, second = ((const struct code_line *)b)->offset;

	return (first > second) - (first < second);
}

/* The record has the code's address and a count, and then each line's address, number, column and file. */
static void parse_lines(const Jitdump *dump, const struct load_record *load, GArray *lines)
{
	const guint8 *bytes = g_bytes_get_data(dump->lines, NULL);
	struct cursor record = { bytes, bytes + g_bytes_get_size(dump->lines), FALSE };
	guint64 shift = dump->header.padding == V8_MARK ? V8_LINE_SHIFT : 0;
	const char *file = "";

	if (cursor_unsigned(&record, 8) != load->start)
		return;
	for (guint64 left = cursor_unsigned(&record, 8); left; left--) {
		guint64 offset = cursor_unsigned(&record, 8) - shift - load->start;
		guint32 number = (guint32)cursor_unsigned(&record, 8);
		const char *text = take_text(&record);

		if (!text)
			break;
		file = g_str_equal(text, SAME_FILE) ? file : text;
		if (offset < MIN(load->size, G_MAXUINT32))
			g_array_append_vals(lines, &(struct code_line){ offset, number, file }, 1);
	}
	g_array_sort(lines, compare_lines);
}

static void take_load(Jitdump *dump, struct cursor record, struct time_span came)
{
	g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(struct code_line));
	g_autofree char *name = NULL;
	struct load_record load;

	if (!take_struct(&record, &load, sizeof(load)))
		return;
	name = g_strndup((const char *)record.at, strnlen((const char *)record.at, record.end - record.at));
	if (dump->lines)
		parse_lines(dump, &load, lines);
	code_table_add(dump->table, &(struct code_report){ load.start, load.size, came, name,
							   (const struct code_line *)lines->data, lines->len });
	g_clear_pointer(&dump->lines, g_bytes_unref);
}

/* Where the time is not of our clock, all that we know is that the record was not there at our last look. */
static struct time_span time_of(const Jitdump *dump, const struct reading *reading, guint64 time)
{
	if (dump->header.flags & FLAG_OWN_CLOCK || time < dump->started_ns || time > reading->now_ns)
		return (struct time_span){ dump->looked_ns, reading->now_ns };
	return (struct time_span){ time, time };
}

static void take_record(Jitdump *dump, struct reading *reading, const struct record_header *header)
{
	gint64 offset = dump->offset + (gint64)sizeof(*header);
	gsize size = header->size - sizeof(*header);
	struct time_span when = time_of(dump, reading, header->time);
	struct move_record move;
	struct cursor body;

	if (header->type == RECORD_LOAD) {
		take_load(dump, read_at(reading, offset, MIN(size, sizeof(struct load_record) + CODE_MAX_NAME_BYTES)),
			  when);
	} else if (header->type == RECORD_MOVE) {
		body = read_at(reading, offset, MIN(size, sizeof(move)));
		if (take_struct(&body, &move, sizeof(move)))
			code_table_move(dump->table, move.from, move.to, when);
	} else if (header->type == RECORD_LINES && size && size <= JITDUMP_MAX_LINES_BYTES) {
		body = read_at(reading, offset, size);
		g_clear_pointer(&dump->lines, g_bytes_unref);
		dump->lines = body.failed ? NULL : g_bytes_new(body.at, size);
	}
}

/* Whatever it went on to say is unknown, so none of its names can be trusted from here on. */
static void give_up(Jitdump *dump, const char *problem)
{
	dump->problem = problem;
	code_table_retire(dump->table, dump->looked_ns ?: clock_now_ns());
}

static void read_header(Jitdump *dump, struct reading *reading)
{
	struct cursor bytes = read_at(reading, 0, sizeof(dump->header));

	if (!take_struct(&bytes, &dump->header, sizeof(dump->header)))
		return;
	if (dump->header.magic != MAGIC || dump->header.version != VERSION || dump->header.size < sizeof(dump->header))
		give_up(dump, "is not in version 1 of that format, in this machine's byte order");
	else if (dump->header.size <= reading->end)
		dump->offset = dump->header.size;
}

static gboolean read_record(Jitdump *dump, struct reading *reading)
{
	struct cursor bytes = read_at(reading, dump->offset, sizeof(struct record_header));
	struct record_header header;

	if (!take_struct(&bytes, &header, sizeof(header)) || header.size > reading->end - dump->offset)
		return FALSE;
	if (header.size < sizeof(header)) {
		dump->looked_ns = reading->now_ns;
		give_up(dump, "has a damaged record, and was read only up to that");
		return FALSE;
	}
	take_record(dump, reading, &header);
	dump->offset += header.size;
	return TRUE;
}

void jitdump_read(Jitdump *dump, int fd)
{
	g_autoptr(GByteArray) bytes = g_byte_array_sized_new(1);
	guint64 began_ns = clock_now_ns();
	struct reading reading;
	struct stat status;

	if (dump->problem || fstat(fd, &status))
		return;
	reading = (struct reading){ fd, status.st_size, clock_now_ns(), bytes, 0 };

	if (dump->looked_ns && status.st_size < dump->offset)
		give_up(dump, "has become shorter, and is no longer read");
	else if (status.st_size - dump->offset > JITDUMP_MAX_UNREAD_BYTES)
		give_up(dump, "has more than 1 GiB that is unread, which is too much");
	else if (!dump->offset)
		read_header(dump, &reading);

	while (dump->offset && dump->offset < reading.end && !dump->problem && read_record(dump, &reading))
		continue;
	dump->looked_ns = began_ns;
}

const char *jitdump_problem(const Jitdump *dump)
{
	return dump->problem;
}
