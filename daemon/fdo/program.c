// SPDX-License-Identifier: GPL-2.0
#include "daemon/fdo/program.h"

#include <dwarf.h>
#include <unistd.h>

#include "daemon/symbolize/indexer/elf_file.h"
#include "daemon/symbolize/regular_file.h"
#include "lib/error.h"

#define MAX_ROUTINE_BYTES (64U << 20)

static int compare_starts(const void *a, const void *b)
{
	const struct routine *left = a, *right = b;

	return (left->start > right->start) - (left->start < right->start)
		       ?: (left->end < right->end) - (left->end > right->end);
}

static void read_routines(Program *program, Elf *elf)
{
	g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(struct routine));
	GElf_Shdr header;
	Elf_Scn *section = elf_file_section(elf, ".symtab", &header);
	Elf_Data *symbols = section ? elf_getdata(section, NULL) : NULL;
	guint64 end = 0;
	GElf_Sym symbol;

	for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
		struct routine routine = { symbol.st_value, symbol.st_value + symbol.st_size, NULL };

		if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF && routine.start &&
		    routine.start < routine.end && symbol.st_size <= MAX_ROUTINE_BYTES)
			g_array_append_val(all, routine);
	}

	g_array_sort(all, compare_starts);
	for (guint i = 0; i < all->len; i++) {
		const struct routine *routine = &g_array_index(all, struct routine, i);

		if (routine->start >= end) {
			g_array_append_val(program->routines, *routine);
			end = routine->end;
		}
	}
}

static void read_unit(Program *program, Dwarf_Die *unit)
{
	Dwarf_Attribute attribute;
	const char *producer = dwarf_formstring(dwarf_attr(unit, DW_AT_producer, &attribute));
	unsigned int discriminator = 0;
	Dwarf_Lines *lines;
	size_t count;

	/* rustc calls itself so too. A skeleton of split DWARF names nobody. */
	if (producer && !strstr(producer, "clang"))
		return;
	program->is_from_llvm = TRUE;
	if (program->has_pseudo_probes || dwarf_getsrclines(unit, &lines, &count))
		return;
	for (size_t i = 0; i < count && !discriminator; i++)
		dwarf_linediscriminator(dwarf_onesrcline(lines, i), &discriminator);
	program->has_discriminators = discriminator != 0;
}

static void read_build(Program *program, Elf *elf)
{
	Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	Dwarf_CU *unit = NULL;
	GElf_Shdr header;
	Dwarf_Die top;

	program->has_lines = elf_file_section(elf, ".debug_line", &header) != NULL;
	program->has_pseudo_probes = elf_file_section(elf, ".pseudo_probe", &header) != NULL;
	program->has_relocations = elf_file_section(elf, ".rela.text", &header) != NULL;
	while (dwarf && !program->has_discriminators && !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &top, NULL))
		read_unit(program, &top);
	dwarf_end(dwarf);
}

static void clear_routine(void *routine)
{
	g_clear_pointer(&((struct routine *)routine)->flows, g_array_unref);
}

Program *program_open(const char *path, GError **error)
{
	g_autoptr(Program) program = g_new0(Program, 1);
	g_autoptr(Elf) elf = NULL;
	struct stat status;
	int fd = regular_file_open(path, &status);

	program->path = g_strdup(path);
	program->routines = g_array_new(FALSE, FALSE, sizeof(struct routine));
	g_array_set_clear_func(program->routines, clear_routine);
	program->layout.fd = fd;
	if (fd < 0) {
		error_failed(error, "cannot open %s as a regular file", path);
		return NULL;
	}

	if (elf_layout_read(fd, &program->layout) && identity_read(fd, &program->identity))
		elf = elf_file_open(fd);
	program->decoder = elf ? flow_decoder_create(program->layout.header.e_machine) : NULL;
	if (!program->decoder) {
		error_failed(error, "%s is no ELF program or library for x86 or arm64", path);
		return NULL;
	}

	read_routines(program, elf);
	if (!program->routines->len) {
		error_failed(error, "%s has no symbols; name it as it was linked, before it was stripped", path);
		return NULL;
	}
	if (!program_decode(program, &g_array_index(program->routines, struct routine, 0))->len) {
		error_failed(error, "%s has no code, as in a debug file; name the binary before it was stripped", path);
		return NULL;
	}
	read_build(program, elf);
	return g_steal_pointer(&program);
}

void program_destroy(Program *program)
{
	if (program->layout.fd >= 0)
		close(program->layout.fd);
	g_clear_pointer(&program->decoder, flow_decoder_destroy);
	g_array_unref(program->routines);
	g_free(program->path);
	g_free(program);
}

guint64 program_address(const Program *program, guint64 offset)
{
	guint64 bias;

	return elf_layout_find_bias(&program->layout, offset, offset, &bias) ? offset - bias : 0;
}

static int compare_to_routine(const void *address, const void *element)
{
	const struct routine *routine = element;

	return (*(const guint64 *)address >= routine->end) - (*(const guint64 *)address < routine->start);
}

struct routine *program_find_routine(const Program *program, guint64 address)
{
	return bsearch(&address, program->routines->data, program->routines->len, sizeof(struct routine),
		       compare_to_routine);
}

const GArray *program_decode(const Program *program, struct routine *routine)
{
	gsize size = routine->end - routine->start;
	g_autofree guint8 *bytes = NULL;

	if (routine->flows)
		return routine->flows;
	routine->flows = g_array_sized_new(FALSE, FALSE, sizeof(struct flow), 1);
	bytes = g_malloc(size);
	if (elf_layout_read_memory(&program->layout, routine->start, bytes, size))
		flow_decode(program->decoder, bytes, size, routine->start, routine->flows);
	return routine->flows;
}

static int compare_to_flow(const void *address, const void *element)
{
	const struct flow *flow = element;

	return (*(const guint64 *)address >= flow->address + flow->size) - (*(const guint64 *)address < flow->address);
}

const struct flow *program_find_instruction(const Program *program, guint64 address)
{
	struct routine *routine = program_find_routine(program, address);
	const GArray *flows = routine ? program_decode(program, routine) : NULL;

	return flows ? bsearch(&address, flows->data, flows->len, sizeof(struct flow), compare_to_flow) : NULL;
}
