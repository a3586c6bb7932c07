// SPDX-License-Identifier: GPL-2.0
#include "daemon/unwind/go_frames.h"

#include <stdlib.h>
#include <unistd.h>

#include "daemon/symbolize/go_table.h"

/* Functions may share their runs, so a small table could describe any number. Real ones have far fewer than this. */
#define TABLE_BYTES_PER_RUN 4

/* From the start of Go's code. */
struct run {
	guint32 start, end;
};

struct go_frames {
	guint64 text;
	GArray *frameless; /* of struct run, in order */
};

struct sections {
	Elf64_Shdr table, module;
};

static void note_section(void *data, const char *name, const Elf64_Shdr *section)
{
	struct sections *sections = data;

	if (g_str_equal(name, GO_TABLE_SECTION) || g_str_equal(name, GO_PIE_TABLE_SECTION))
		sections->table = *section;
	else if (g_str_equal(name, GO_MODULE_SECTION))
		sections->module = *section;
}

/* The result is empty if it cannot be read, and points into *@copy. */
static struct cursor read_section(int fd, const Elf64_Shdr *section, guint8 **copy)
{
	gsize size = section->sh_size;

	if (!size || size > GO_FRAMES_MAX_TABLE_BYTES)
		return (struct cursor){};
	*copy = g_malloc(size);
	if (pread(fd, *copy, size, (off_t)section->sh_offset) != (ssize_t)size)
		return (struct cursor){};
	return (struct cursor){ *copy, *copy + size, FALSE };
}

static void add_run(GArray *runs, struct run run)
{
	struct run *last = runs->len ? &g_array_index(runs, struct run, runs->len - 1) : NULL;

	if (run.start >= run.end || (last && run.start < last->end))
		return;
	if (last && run.start == last->end)
		last->end = run.end;
	else
		g_array_append_val(runs, run);
}

static void list_frameless(GoFrames *frames, const struct go_table *table)
{
	gsize runs_left = (table->bytes.end - table->bytes.at) / TABLE_BYTES_PER_RUN;
	struct go_function function;

	for (guint64 i = 0; go_table_function(table, i, &function); i++) {
		struct go_values *bytes = &function.frame_bytes;

		if (function.is_first_or_switches_stacks)
			continue;
		for (; runs_left && go_table_next_value(table, bytes); runs_left--)
			if (!bytes->value)
				add_run(frames->frameless,
					(struct run){ bytes->start - frames->text, bytes->end - frames->text });
	}
}

GoFrames *go_frames_read(const struct elf_layout *layout, gboolean *is_too_large)
{
	g_autofree guint8 *table_copy = NULL, *module_copy = NULL;
	struct sections sections = {};
	struct go_table table;
	GoFrames *frames;

	elf_layout_each_section(layout, note_section, &sections);
	*is_too_large = sections.table.sh_size > GO_FRAMES_MAX_TABLE_BYTES;
	if (!go_table_init(&table, read_section(layout->fd, &sections.table, &table_copy),
			   read_section(layout->fd, &sections.module, &module_copy)))
		return NULL;

	frames = g_new(GoFrames, 1);
	*frames = (GoFrames){ table.header.text, g_array_new(FALSE, FALSE, sizeof(struct run)) };
	list_frameless(frames, &table);
	return frames;
}

void go_frames_destroy(GoFrames *frames)
{
	g_array_unref(frames->frameless);
	g_free(frames);
}

gsize go_frames_bytes(const GoFrames *frames)
{
	return sizeof(*frames) + frames->frameless->len * sizeof(struct run);
}

static int compare_with_run(const void *key, const void *element)
{
	guint64 place = *(const guint64 *)key;
	const struct run *run = element;

	return (place >= run->end) - (place < run->start);
}

gboolean go_frames_is_frameless(const GoFrames *frames, guint64 address)
{
	const GArray *runs = frames->frameless;
	guint64 place = address - frames->text;

	return runs->len && bsearch(&place, runs->data, runs->len, sizeof(struct run), compare_with_run);
}
