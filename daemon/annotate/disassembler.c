// SPDX-License-Identifier: GPL-2.0
#include "daemon/annotate/disassembler.h"

#include <capstone.h>
#include <unistd.h>

#include "daemon/symbolize/indexer/vector_length.h"
#include "daemon/symbolize/elf_layout.h"

#define LONGEST_INSTRUCTION 15

struct disassembler {
	struct elf_layout layout;
	csh capstone;
	cs_insn *decoded;
};

static gboolean open_capstone(guint machine, csh *capstone)
{
	if (machine == EM_AARCH64)
		return !cs_open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, capstone);
	return (machine == EM_X86_64 || machine == EM_386) &&
	       !cs_open(CS_ARCH_X86, machine == EM_386 ? CS_MODE_32 : CS_MODE_64, capstone) &&
	       !cs_option(*capstone, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
}

Disassembler *disassembler_create(int fd)
{
	g_autofree Disassembler *disassembler = g_new0(Disassembler, 1);

	if (!elf_layout_read(fd, &disassembler->layout) ||
	    !open_capstone(disassembler->layout.header.e_machine, &disassembler->capstone)) {
		close(fd);
		return NULL;
	}
	cs_option(disassembler->capstone, CS_OPT_DETAIL, CS_OPT_ON);
	cs_option(disassembler->capstone, CS_OPT_SKIPDATA, CS_OPT_ON);
	disassembler->decoded = cs_malloc(disassembler->capstone);
	return g_steal_pointer(&disassembler);
}

void disassembler_destroy(Disassembler *disassembler)
{
	cs_free(disassembler->decoded, 1);
	cs_close(&disassembler->capstone);
	close(disassembler->layout.fd);
	g_free(disassembler);
}

static const Elf64_Phdr *segment_at(const struct elf_layout *layout, guint64 offset)
{
	for (const Elf64_Phdr *segment = layout->segments; segment < layout->segments + layout->segment_count;
	     segment++)
		if (segment->p_type == PT_LOAD && offset - segment->p_offset < segment->p_filesz)
			return segment;
	return NULL;
}

/* A direct branch has its target as its last operand. */
static guint64 target_of(const Disassembler *disassembler)
{
	const cs_insn *decoded = disassembler->decoded;
	const cs_arm64 *arm = &decoded->detail->arm64;
	const cs_x86 *x86 = &decoded->detail->x86;

	if (!decoded->id || !cs_insn_group(disassembler->capstone, decoded, CS_GRP_BRANCH_RELATIVE))
		return decoded->address;
	if (disassembler->layout.header.e_machine == EM_AARCH64)
		return arm->op_count ? (guint64)arm->operands[arm->op_count - 1].imm : decoded->address;
	return x86->op_count ? (guint64)x86->operands[x86->op_count - 1].imm : decoded->address;
}

static gboolean is_call(const Disassembler *disassembler)
{
	const cs_insn *decoded = disassembler->decoded;

	if (disassembler->layout.header.e_machine == EM_AARCH64)
		return decoded->id == ARM64_INS_BL || decoded->id == ARM64_INS_BLR;
	return decoded->id == X86_INS_CALL;
}

static void show_as_data(struct instruction *instruction, const guint8 *bytes, guint size)
{
	int at = g_snprintf(instruction->text, sizeof(instruction->text), "%-7s ", ".byte");

	for (guint i = 0; i < size; i++)
		at += g_snprintf(instruction->text + at, sizeof(instruction->text) - at, "%s0x%02x", i ? ", " : "",
				 bytes[i]);
	instruction->size = size;
}

gboolean disassembler_read(Disassembler *disassembler, guint64 offset, guint64 end, struct instruction *instruction)
{
	const Elf64_Phdr *segment = segment_at(&disassembler->layout, offset);
	const cs_insn *decoded = disassembler->decoded;
	guint8 bytes[LONGEST_INSTRUCTION];
	const guint8 *at = bytes;
	ssize_t got = pread(disassembler->layout.fd, bytes, MIN(sizeof(bytes), end - offset), (off_t)offset);
	uint64_t address = segment ? segment->p_vaddr + (offset - segment->p_offset) : 0;
	size_t size = MAX(got, 0);
	guint vector = disassembler->layout.header.e_machine == EM_X86_64 ? vector_length(bytes, size) : 0;

	if (!segment || !cs_disasm_iter(disassembler->capstone, &at, &size, &address, disassembler->decoded))
		return FALSE;

	instruction->address = decoded->address;
	instruction->size = decoded->size;
	instruction->is_call = is_call(disassembler);
	instruction->target_distance = (gint64)(target_of(disassembler) - decoded->address);
	g_snprintf(instruction->text, sizeof(instruction->text), "%-7s %s", decoded->mnemonic, decoded->op_str);
	g_strchomp(instruction->text);
	if (!decoded->id && vector)
		show_as_data(instruction, bytes, vector);
	return TRUE;
}
