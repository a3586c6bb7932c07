// SPDX-License-Identifier: GPL-2.0
/* The format is that of the Linux Standard Base, "Exception Frames". */
#include "daemon/unwind/eh_frame.h"

#include <dwarf.h>
#include <unistd.h>

#include "daemon/symbolize/elf_layout.h"
#include "daemon/unwind/go_frames.h"

G_STATIC_ASSERT(GO_FRAMES_MAX_TABLE_BYTES == EH_FRAME_MAX_BYTES); /* one notice speaks for both */

#define MAX_STUB_SECTIONS 4
#define MAX_STUB_BYTES	  (1U << 20) /* of one section */
#define MAX_AUGMENTATION  8

struct range {
	guint64 address, offset, size;
};

struct function {
	guint64 start;
	guint32 place; /* of its FDE */
};

struct eh_frame {
	guint32 serial;
	guint word_bytes;
	gboolean is_partial;
	struct range section;
	guint8 *bytes;
	GArray *functions; /* by start */
	GArray *code;	   /* of struct range: the executable segments */
	guint stub_count;
	struct range stubs[MAX_STUB_SECTIONS];
	GBytes *stub_code[MAX_STUB_SECTIONS]; /* empty where it is described, or cannot be read */
	GoFrames *go;			      /* or NULL */
};

struct cie {
	struct frame_program program;
	guint encoding; /* of an FDE's addresses */
	gboolean has_augmentation_size;
};

struct cursor eh_frame_cursor(const EhFrame *table, guint32 place)
{
	return (struct cursor){ table->bytes + MIN(place, table->section.size), table->bytes + table->section.size,
				FALSE };
}

guint32 eh_frame_place(const EhFrame *table, const struct cursor *cursor)
{
	return cursor->at - table->bytes;
}

static guint64 read_value(const EhFrame *table, struct cursor *cursor, guint encoding)
{
	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr:
		return cursor_unsigned(cursor, table->word_bytes);
	case DW_EH_PE_uleb128:
		return cursor_uleb128(cursor);
	case DW_EH_PE_sleb128:
		return cursor_sleb128(cursor);
	case DW_EH_PE_udata2:
	case DW_EH_PE_udata4:
	case DW_EH_PE_udata8:
		return cursor_unsigned(cursor, 1U << ((encoding & 7) - 1));
	case DW_EH_PE_sdata2:
	case DW_EH_PE_sdata4:
	case DW_EH_PE_sdata8:
		return cursor_signed(cursor, 1U << ((encoding & 7) - 1));
	default:
		cursor_fail(cursor);
		return 0;
	}
}

static guint64 read_address(const EhFrame *table, struct cursor *cursor, guint encoding)
{
	guint64 here = table->section.address + eh_frame_place(table, cursor);

	if ((encoding & 0xf0) == DW_EH_PE_pcrel)
		return here + read_value(table, cursor, encoding);
	if (encoding & 0xf0)
		cursor_fail(cursor);
	return read_value(table, cursor, encoding);
}

/* An entry's content. The form for those over 4 GiB fails, as it must within our limit. */
static struct cursor take_entry(struct cursor *cursor)
{
	return cursor_take(cursor, cursor_unsigned(cursor, 4));
}

static void read_augmentation(const EhFrame *table, const char *letters, struct cursor data, struct cie *cie)
{
	for (; *letters; letters++) {
		if (*letters == 'R')
			cie->encoding = cursor_unsigned(&data, 1);
		else if (*letters == 'P')
			read_value(table, &data, cursor_unsigned(&data, 1));
		else if (*letters == 'L')
			cursor_unsigned(&data, 1);
		else if (*letters == 'S')
			cie->program.is_signal_frame = TRUE;
	}
}

static gboolean read_cie(const EhFrame *table, guint32 place, struct cie *cie)
{
	struct cursor rest = eh_frame_cursor(table, place), entry = take_entry(&rest);
	char letters[MAX_AUGMENTATION + 1];
	guint version, length = 0;

	if (cursor_unsigned(&entry, 4))
		return FALSE;
	version = cursor_unsigned(&entry, 1);
	while ((letters[length] = (char)cursor_unsigned(&entry, 1)))
		if (length++ == MAX_AUGMENTATION)
			return FALSE;

	*cie = (struct cie){ .has_augmentation_size = letters[0] == 'z' };
	cie->program.code_factor = cursor_uleb128(&entry);
	cie->program.data_factor = cursor_sleb128(&entry);
	cie->program.return_register = version == 1 ? cursor_unsigned(&entry, 1) : cursor_uleb128(&entry);
	if (cie->has_augmentation_size)
		read_augmentation(table, letters + 1, cursor_take(&entry, cursor_uleb128(&entry)), cie);
	cie->program.initial = entry;
	return !entry.failed && (version == 1 || version == 3) && (!length || cie->has_augmentation_size);
}

/* FALSE for a CIE too. */
static gboolean read_fde(const EhFrame *table, struct cursor entry, struct frame_program *program)
{
	guint32 here = eh_frame_place(table, &entry), distance = cursor_unsigned(&entry, 4);
	struct cie cie;

	if (!distance || distance > here || !read_cie(table, here - distance, &cie))
		return FALSE;
	*program = cie.program;
	program->start = read_address(table, &entry, cie.encoding);
	program->end = program->start + read_value(table, &entry, cie.encoding);
	if (cie.has_augmentation_size)
		cursor_take(&entry, cursor_uleb128(&entry));
	program->own = entry;
	return !entry.failed && program->start < program->end;
}

static int compare_functions(const void *left, const void *right)
{
	const struct function *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

/* .eh_frame_hdr has such an index, but static programs often lack it. */
static void index_functions(EhFrame *table)
{
	struct cursor rest = eh_frame_cursor(table, 0);
	struct frame_program program;

	while (cursor_has_more(&rest)) {
		struct function function = { .place = eh_frame_place(table, &rest) };
		struct cursor entry = take_entry(&rest);

		if (!cursor_has_more(&entry))
			break;
		if (read_fde(table, entry, &program)) {
			function.start = program.start;
			g_array_append_val(table->functions, function);
		}
	}
	g_array_sort(table->functions, compare_functions);
}

static void note_section(void *data, const char *name, const Elf64_Shdr *section)
{
	struct range range = { section->sh_addr, section->sh_offset, section->sh_size };
	EhFrame *table = data;

	if (g_str_equal(name, ".eh_frame"))
		table->section = range;
	else if ((g_str_has_prefix(name, ".plt") || g_str_equal(name, ".iplt")) &&
		 table->stub_count < MAX_STUB_SECTIONS)
		table->stubs[table->stub_count++] = range;
}

/* For a file with no section headers. The table reaches at most to the end of its segment, and marks its own end. */
static struct range find_by_segments(const struct elf_layout *layout)
{
	struct {
		guint8 version, encoding, others[2];
		gint32 distance;
	} header;
	guint64 address = 0;

	for (const Elf64_Phdr *segment = layout->segments; segment < layout->segments + layout->segment_count;
	     segment++)
		if (segment->p_type == PT_GNU_EH_FRAME &&
		    pread(layout->fd, &header, sizeof(header), (off_t)segment->p_offset) == sizeof(header) &&
		    header.encoding == (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
			address = segment->p_vaddr + offsetof(typeof(header), distance) + header.distance;

	for (const Elf64_Phdr *segment = layout->segments; segment < layout->segments + layout->segment_count;
	     segment++) {
		guint64 inside = address - segment->p_vaddr;

		if (address && segment->p_type == PT_LOAD && inside < segment->p_filesz)
			return (struct range){ address, segment->p_offset + inside, segment->p_filesz - inside };
	}
	return (struct range){};
}

static void note_code(EhFrame *table, const struct elf_layout *layout)
{
	for (const Elf64_Phdr *segment = layout->segments; segment < layout->segments + layout->segment_count;
	     segment++) {
		struct range range = { segment->p_vaddr, segment->p_offset, segment->p_filesz };

		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
			g_array_append_val(table->code, range);
	}
}

static GBytes *read_stubs(const EhFrame *table, int fd, struct range stubs)
{
	struct frame_program program;
	gsize size = eh_frame_find(table, stubs.address, &program) ? 0 : MIN(stubs.size, MAX_STUB_BYTES);
	void *code = g_malloc(size);

	return g_bytes_new_take(code, size && pread(fd, code, size, (off_t)stubs.offset) == (ssize_t)size ? size : 0);
}

EhFrame *eh_frame_read(int fd)
{
	static guint32 last_serial;
	g_autoptr(EhFrame) table = NULL;
	struct elf_layout layout;

	if (!elf_layout_read(fd, &layout))
		return NULL;
	table = g_atomic_rc_box_new0(EhFrame);
	table->serial = __atomic_add_fetch(&last_serial, 1, __ATOMIC_RELAXED);
	table->word_bytes = layout.word_bytes;
	table->functions = g_array_new(FALSE, FALSE, sizeof(struct function));
	table->code = g_array_new(FALSE, FALSE, sizeof(struct range));
	note_code(table, &layout);

	elf_layout_each_section(&layout, note_section, table);
	if (!table->section.size)
		table->section = find_by_segments(&layout);
	table->go = go_frames_read(&layout, &table->is_partial);
	if (table->section.size > EH_FRAME_MAX_BYTES) {
		table->section = (struct range){};
		table->is_partial = TRUE;
	}
	if (!table->section.size && !table->go && !table->is_partial)
		return NULL;

	table->bytes = g_malloc(MAX(table->section.size, 1));
	if (pread(fd, table->bytes, table->section.size, (off_t)table->section.offset) != (ssize_t)table->section.size)
		return NULL;
	index_functions(table);
	for (guint i = 0; i < table->stub_count; i++)
		table->stub_code[i] = read_stubs(table, fd, table->stubs[i]);
	return g_steal_pointer(&table);
}

EhFrame *eh_frame_ref(EhFrame *table)
{
	return g_atomic_rc_box_acquire(table);
}

static void clear_table(void *data)
{
	EhFrame *table = data;

	g_array_unref(table->functions);
	g_array_unref(table->code);
	for (guint i = 0; i < table->stub_count; i++)
		g_clear_pointer(&table->stub_code[i], g_bytes_unref);
	g_clear_pointer(&table->go, go_frames_destroy);
	g_free(table->bytes);
}

void eh_frame_unref(EhFrame *table)
{
	g_atomic_rc_box_release_full(table, clear_table);
}

guint32 eh_frame_serial(const EhFrame *table)
{
	return table->serial;
}

gsize eh_frame_bytes(const EhFrame *table)
{
	gsize bytes = sizeof(*table) + table->section.size + table->functions->len * sizeof(struct function);

	for (guint i = 0; i < table->stub_count; i++)
		bytes += g_bytes_get_size(table->stub_code[i]);
	return bytes + (table->go ? go_frames_bytes(table->go) : 0);
}

gboolean eh_frame_is_partial(const EhFrame *table)
{
	return table->is_partial;
}

guint64 eh_frame_address(const EhFrame *table, guint64 offset)
{
	for (guint i = 0; i < table->code->len; i++) {
		const struct range *segment = &g_array_index(table->code, struct range, i);

		if (offset - segment->offset < segment->size)
			return segment->address + (offset - segment->offset);
	}
	return 0;
}

gboolean eh_frame_find(const EhFrame *table, guint64 address, struct frame_program *program)
{
	const struct function *functions = (const struct function *)table->functions->data;
	guint low = 0, high = table->functions->len;
	struct cursor rest;

	while (low < high) {
		guint middle = (low + high) / 2;

		if (functions[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return FALSE;
	rest = eh_frame_cursor(table, functions[low - 1].place);
	return read_fde(table, take_entry(&rest), program) && address < program->end;
}

gboolean eh_frame_is_frameless_go(const EhFrame *table, guint64 address)
{
	return table->go && go_frames_is_frameless(table->go, address);
}

GBytes *eh_frame_find_stubs(const EhFrame *table, guint64 address, gsize *offset)
{
	for (guint i = 0; i < table->stub_count; i++) {
		*offset = address - table->stubs[i].address;
		if (*offset < table->stubs[i].size)
			return table->stub_code[i];
	}
	return NULL;
}
