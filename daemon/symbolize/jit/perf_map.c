// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/jit/perf_map.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "daemon/capture/clock.h"
#include "lib/read/text_file.h"

/* This much at each end of what was read shows whether the file has since been written over. */
#define FINGERPRINT_BYTES 512

struct perf_map {
	CodeTable *table;
	int fd;
	struct stat seen; /* at the last read */
	gint64 offset;	  /* of the first line that is unread */
	gboolean is_within_line;
	guint64 fingerprint;
	guint64 looked_ns, changed_ns; /* when the last read began, and the last that found a change */
	gboolean exists;
	char *problem;
};

/* One stretch of lines. */
struct reading {
	gint64 end;
	struct time_span came;
	guint64 last_came_ns; /* the last line was written when the file was */
};

PerfMap *perf_map_create(CodeTable *table)
{
	PerfMap *map = g_new0(PerfMap, 1);

	map->table = table;
	map->fd = -1;
	return map;
}

void perf_map_rest(PerfMap *map)
{
	if (map->fd >= 0)
		close(map->fd);
	map->fd = -1;
}

void perf_map_destroy(PerfMap *map)
{
	perf_map_rest(map);
	g_free(map->problem);
	g_free(map);
}

static void complain(PerfMap *map, const char *problem)
{
	g_free(map->problem);
	map->problem = g_strdup(problem);
}

/* Takes a number and the blanks around it. */
static gboolean take_number(char **text, guint64 *number)
{
	*text += strspn(*text, " \t");
	if (!g_ascii_isxdigit(**text))
		return FALSE;
	errno = 0;
	*number = g_ascii_strtoull(*text, text, 16);
	return !errno && (!**text || **text == ' ' || **text == '\t');
}

static void take_line(PerfMap *map, char *line, gsize length, struct time_span came)
{
	struct code_report report = { .came = came };
	gboolean is_text = strlen(line) == length;

	line += g_str_has_prefix(line, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
	if (is_text && !*g_strchomp(line))
		return;
	if (is_text && take_number(&line, &report.start) && take_number(&line, &report.size)) {
		report.name = line + strspn(line, " \t");
		if (code_table_add(map->table, &report))
			return;
	}
	complain(map, "has lines that are not START SIZE NAME, with both numbers in hex; they were passed over");
}

/* @bytes came from the map's offset. Returns how many of them were in whole lines. */
static gsize take_lines(PerfMap *map, char *bytes, gsize size, const struct reading *reading)
{
	gsize start = 0;

	for (gsize at = 0; at < size; at++) {
		struct time_span came = reading->came;

		if (bytes[at] != '\n' && bytes[at] != '\r')
			continue;
		bytes[at] = '\0';
		if (map->offset + (gint64)(at + strlen("\r\n")) >= reading->end)
			came.from_ns = reading->last_came_ns;
		if (!map->is_within_line)
			take_line(map, bytes + start, at - start, came);
		map->is_within_line = FALSE;
		start = at + 1;
	}
	return start;
}

static void read_lines(PerfMap *map, const struct reading *reading)
{
	g_autofree char *bytes = g_malloc(PERF_MAP_MAX_LINE_BYTES);

	if (reading->end - map->offset > PERF_MAP_MAX_UNREAD_BYTES) {
		complain(map, "is too long, so only its last 64 MiB were read");
		code_table_retire(map->table, reading->came.from_ns);
		map->offset = reading->end - PERF_MAP_MAX_UNREAD_BYTES;
		map->is_within_line = TRUE;
	}

	while (map->offset < reading->end) {
		gssize size =
			pread(map->fd, bytes, MIN(reading->end - map->offset, PERF_MAP_MAX_LINE_BYTES), map->offset);
		gsize taken = size > 0 ? take_lines(map, bytes, size, reading) : 0;

		if (!taken && size < PERF_MAP_MAX_LINE_BYTES)
			return;
		if (!taken && !map->is_within_line)
			complain(map, "has lines of more than 64 KiB; they were passed over");
		map->is_within_line = !taken;
		map->offset += (gint64)taken ?: size;
	}
}

static guint64 take_fingerprint(const PerfMap *map)
{
	char ends[2][FINGERPRINT_BYTES] = {};
	gint64 size = MIN(map->offset, FINGERPRINT_BYTES);

	if (pread(map->fd, ends[0], size, 0) < 0 || pread(map->fd, ends[1], size, map->offset - size) < 0)
		return 0;
	return XXH3_64bits(ends, sizeof(ends));
}

static gboolean is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* If the name has gone, the process may still be writing the file that we hold. */
static void follow_name(PerfMap *map, const Target *target)
{
	g_autofree char *name = perf_map_name(target);
	g_autoptr(GError) refusal = NULL;
	struct stat status;
	int handle = target_find(target, name, S_IFREG, &status, &refusal);

	if (handle >= 0 && map->fd >= 0 && is_same_file(&status, &map->seen)) {
		close(handle);
	} else if (handle >= 0) {
		perf_map_rest(map);
		map->fd = target_reopen(handle);
		if (map->fd < 0)
			complain(map, errno == EACCES ? "may not be read" : "cannot be opened");
	} else if (refusal) {
		complain(map, refusal->message);
	}
}

static void read_change(PerfMap *map, const struct stat *status, gboolean is_snapshot)
{
	struct time_span modified = target_modified(status);
	struct reading reading = { status->st_size,
				   { is_snapshot ? map->changed_ns : map->looked_ns, clock_now_ns() },
				   0 };
	gboolean has_only_grown = !is_snapshot && is_same_file(status, &map->seen) &&
				  status->st_size > map->seen.st_size && take_fingerprint(map) == map->fingerprint;

	/* A stamp from before our last look comes from another clock. */
	reading.last_came_ns = reading.came.from_ns;
	if (modified.until_ns > map->looked_ns) {
		reading.came.until_ns = MIN(reading.came.until_ns, modified.until_ns);
		if (!is_snapshot)
			reading.last_came_ns = CLAMP(modified.from_ns, reading.came.from_ns, reading.came.until_ns - 1);
	}

	if (!has_only_grown || !map->exists)
		complain(map, NULL);
	if (!has_only_grown) {
		if (map->exists)
			code_table_retire(map->table, reading.came.until_ns);
		map->offset = 0;
		map->is_within_line = FALSE;
	}
	map->exists = TRUE;
	read_lines(map, &reading);
}

void perf_map_read(PerfMap *map, const Target *target, gboolean is_snapshot)
{
	gboolean has_ended = target_has_ended(target);
	guint64 now_ns = clock_now_ns();
	struct stat status;

	follow_name(map, target);
	if (map->fd < 0 || fstat(map->fd, &status)) {
		map->looked_ns = now_ns;
		return;
	}

	if (!is_same_file(&status, &map->seen) || status.st_size != map->seen.st_size ||
	    status.st_mtim.tv_sec != map->seen.st_mtim.tv_sec || status.st_mtim.tv_nsec != map->seen.st_mtim.tv_nsec) {
		if (map->exists || target_modified(&status).until_ns >= target->started_ns) {
			read_change(map, &status, is_snapshot);
			map->changed_ns = now_ns;
		} else {
			complain(map, "is older than the process, and was not used");
			map->offset = status.st_size;
		}
		map->seen = status;
		map->fingerprint = take_fingerprint(map);
	}
	map->looked_ns = now_ns;

	if (has_ended && map->offset < status.st_size && !map->problem)
		complain(map, "ends within a line, which may have been cut and was not used");
}

char *perf_map_name(const Target *target)
{
	return g_strdup_printf("perf-%d.map", target->inner_pid);
}

gboolean perf_map_exists(const PerfMap *map)
{
	return map->exists;
}

const char *perf_map_problem(const PerfMap *map)
{
	return map->problem;
}
