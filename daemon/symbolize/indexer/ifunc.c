// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/indexer/ifunc.h"

#include <capstone/capstone.h>

#define MAX_RESOLVER_BYTES 4096

/* lea ADDRESS(%rip), %REGISTER */
static guint64 read_x86(const cs_insn *instruction)
{
	const cs_x86_op *source = &instruction->detail->x86.operands[1];

	return instruction->id == X86_INS_LEA && source->mem.base == X86_REG_RIP
		       ? instruction->address + instruction->size + source->mem.disp
		       : 0;
}

/* adrp REGISTER, PAGE, and later add ANOTHER, REGISTER, OFFSET */
static guint64 read_arm64(const cs_insn *instruction, guint64 pages[static ARM64_REG_ENDING])
{
	const cs_arm64_op *operands = instruction->detail->arm64.operands;
	guint64 page;

	if (instruction->id == ARM64_INS_ADRP)
		pages[operands[0].reg] = operands[1].imm;
	if (instruction->id != ARM64_INS_ADD || operands[2].type != ARM64_OP_IMM || !pages[operands[1].reg])
		return 0;
	page = pages[operands[1].reg];
	pages[operands[0].reg] = 0;
	return page + operands[2].imm;
}

GArray *ifunc_find_choices(Elf *elf, const GArray *code, const GElf_Sym *resolver)
{
	GArray *choices = g_array_new(FALSE, FALSE, sizeof(guint64));
	struct span span = elf_file_span(code, resolver->st_value,
					 resolver->st_value + MIN(resolver->st_size, MAX_RESOLVER_BYTES));
	const Elf_Data *bytes = elf_getdata_rawchunk(elf, span.start, span.end - span.start, ELF_T_BYTE);
	guint64 pages[ARM64_REG_ENDING] = {};
	cs_insn *instructions = NULL;
	GElf_Ehdr header;
	gboolean is_arm;
	gsize count;
	csh handle;

	if (!bytes || !gelf_getehdr(elf, &header) || header.e_machine == EM_386)
		return choices;
	is_arm = header.e_machine == EM_AARCH64;
	if (cs_open(is_arm ? CS_ARCH_ARM64 : CS_ARCH_X86, is_arm ? CS_MODE_ARM : CS_MODE_64, &handle))
		return choices;

	cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);
	count = cs_disasm(handle, bytes->d_buf, bytes->d_size, resolver->st_value, 0, &instructions);
	for (gsize i = 0; i < count; i++) {
		guint64 address = is_arm ? read_arm64(&instructions[i], pages) : read_x86(&instructions[i]);

		if (address)
			g_array_append_val(choices, address);
	}
	cs_free(instructions, count);
	cs_close(&handle);
	return choices;
}
