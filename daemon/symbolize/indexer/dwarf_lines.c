// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/indexer/dwarf_lines.h"

#include <dwarf.h>

#include "lib/cursor.h"

#define LAST_OPCODE 255

struct row {
	guint64 address, file;
	guint32 number;
};

struct machine {
	guint instruction_bytes, line_range, first_special;
	int line_base;
	struct cursor operand_counts; /* of the standard opcodes, from 1 */

	struct row now, last;
	gboolean is_in_sequence, is_discarded;

	const GArray *code;
	line_handler handler;
	void *data;
};

static const struct row first_row = { .file = 1, .number = 1 };

/* Returns the opcodes that follow the header. */
static struct cursor read_header(struct machine *machine, struct cursor section)
{
	guint64 length = cursor_unsigned(&section, 4);
	guint offset_bytes = length == DWARF3_LENGTH_64_BIT ? 8 : 4;
	struct cursor program = cursor_take(&section, offset_bytes == 8 ? cursor_unsigned(&section, 8) : length),
		      header;
	guint version = cursor_unsigned(&program, 2);

	cursor_take(&program, version >= 5 ? 2 : 0); /* the sizes of an address and a segment */
	header = cursor_take(&program, cursor_unsigned(&program, offset_bytes));
	machine->instruction_bytes = cursor_unsigned(&header, 1);
	cursor_take(&header, version >= 4 ? 2 : 1); /* operations in an instruction, and whether rows are statements */
	machine->line_base = (int)cursor_signed(&header, 1);
	machine->line_range = cursor_unsigned(&header, 1);
	machine->first_special = cursor_unsigned(&header, 1);
	machine->operand_counts = cursor_take(&header, machine->first_special - 1);

	if (version < 2 || version > 5 || header.failed || !machine->line_range)
		cursor_fail(&program);
	return program;
}

/* A row ends the one before it. */
static void add_row(struct machine *machine)
{
	const struct row *last = &machine->last;
	guint64 address = machine->now.address;

	if (!machine->is_in_sequence)
		machine->is_discarded = !elf_file_span(machine->code, address, address + 1).end;
	else if (!machine->is_discarded && last->address < address)
		machine->handler(machine->data, elf_file_span(machine->code, last->address, address), last->file,
				 last->number);
	machine->is_in_sequence = TRUE;
	machine->last = machine->now;
}

static void run_extended(struct machine *machine, struct cursor operation)
{
	guint opcode = cursor_unsigned(&operation, 1);

	if (opcode == DW_LNE_set_address) {
		machine->now.address = cursor_unsigned(&operation, CLAMP(operation.end - operation.at, 1, 8));
	} else if (opcode == DW_LNE_end_sequence) {
		add_row(machine);
		machine->is_in_sequence = FALSE;
		machine->now = first_row;
	}
}

static void run_standard(struct machine *machine, guint opcode, struct cursor *program)
{
	struct row *now = &machine->now;

	switch (opcode) {
	case DW_LNS_copy:
		add_row(machine);
		break;
	case DW_LNS_advance_pc:
		now->address += cursor_uleb128(program) * machine->instruction_bytes;
		break;
	case DW_LNS_advance_line:
		now->number += cursor_sleb128(program);
		break;
	case DW_LNS_set_file:
		now->file = cursor_uleb128(program);
		break;
	case DW_LNS_const_add_pc:
		now->address +=
			(LAST_OPCODE - machine->first_special) / machine->line_range * machine->instruction_bytes;
		break;
	case DW_LNS_fixed_advance_pc:
		now->address += cursor_unsigned(program, 2);
		break;
	default:
		for (guint i = 0; i < machine->operand_counts.at[opcode - 1]; i++)
			cursor_uleb128(program);
	}
}

static void run_special(struct machine *machine, guint step)
{
	machine->now.address += step / machine->line_range * machine->instruction_bytes;
	machine->now.number += machine->line_base + step % machine->line_range;
	add_row(machine);
}

gboolean dwarf_lines_read(const Elf_Data *section, guint64 offset, const GArray *code, line_handler handler, void *data)
{
	struct machine machine = { .now = first_row, .code = code, .handler = handler, .data = data };
	const guint8 *bytes = section ? section->d_buf : NULL;
	struct cursor program;

	if (!bytes || offset >= section->d_size)
		return FALSE;

	program = read_header(&machine, (struct cursor){ bytes + offset, bytes + section->d_size, FALSE });
	while (cursor_has_more(&program)) {
		guint opcode = cursor_unsigned(&program, 1);

		if (opcode >= machine.first_special)
			run_special(&machine, opcode - machine.first_special);
		else if (opcode)
			run_standard(&machine, opcode, &program);
		else
			run_extended(&machine, cursor_take(&program, cursor_uleb128(&program)));
	}
	return !program.failed;
}
