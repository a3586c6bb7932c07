// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/indexer/flow.h"

#include <capstone/capstone.h>
#include <elf.h>

#include "daemon/symbolize/indexer/vector_length.h"
#include "lib/cursor.h"

#define ARM64_FP 29
#define ARM64_LR 30
#define ARM64_SP 31

#define X86_NO_TRACK X86_PREFIX_DS

struct flow_decoder {
	guint machine;
	csh capstone;
	cs_insn *decoded;
};

/* What the instructions since the last jump or call have done. */
struct history {
	guint sum; /* the register that holds one, in the decoder's numbers, none of which is 0 */
	gboolean has_popped;
};

FlowDecoder *flow_decoder_create(guint machine)
{
	FlowDecoder decoder = { .machine = machine };

	if (machine != EM_AARCH64) {
		if ((machine != EM_X86_64 && machine != EM_386) ||
		    cs_open(CS_ARCH_X86, machine == EM_386 ? CS_MODE_32 : CS_MODE_64, &decoder.capstone))
			return NULL;
		cs_option(decoder.capstone, CS_OPT_DETAIL, CS_OPT_ON);
		decoder.decoded = cs_malloc(decoder.capstone);
	}
	return g_memdup2(&decoder, sizeof(decoder));
}

void flow_decoder_destroy(FlowDecoder *decoder)
{
	if (decoder->decoded) {
		cs_free(decoder->decoded, 1);
		cs_close(&decoder->capstone);
	}
	g_free(decoder);
}

static void lead_arm64(struct flow *flow, enum flow_kind kind, guint32 field, guint bits)
{
	flow->kind = kind;
	flow->target = flow->address + 4 * (guint64)sign_extend(field, bits);
}

/* By the encodings of Arm's manual, since Capstone 4 lacks the jumps that authenticate. */
static void read_arm64(guint32 word, struct history *history, struct flow *flow)
{
	guint to = word & 31, from = word >> 5 & 31;

	flow->size = 4;
	if ((word & 0xfc000000) == 0x14000000) { /* b */
		lead_arm64(flow, FLOW_JUMP, word, 26);
	} else if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) { /* b.cond, cbz */
		lead_arm64(flow, FLOW_BRANCH, word >> 5, 19);
	} else if ((word & 0x7e000000) == 0x36000000) { /* tbz */
		lead_arm64(flow, FLOW_BRANCH, word >> 5, 14);
	} else if ((word & 0xfc000000) == 0x94000000) { /* bl */
		lead_arm64(flow, FLOW_CALL, word, 26);
	} else if ((word & 0xfefff000) == 0xd63f0000 || (word & 0xffe0001f) == 0xd4000001) { /* blr, svc */
		flow->kind = FLOW_CALL;
	} else if ((word & 0xfebff000) == 0xd61f0000) { /* br, ret */
		flow->defies_probes = word >> 11 & 1;
		if (word >> 22 & 1 && (from == ARM64_LR || flow->defies_probes))
			flow->kind = FLOW_RETURN;
		else
			flow->kind = history->sum == from + 1 ? FLOW_BY_SUM : FLOW_BY_POINTER;
	} else if ((word & 0xffe0001f) == 0xd4200000 || !(word >> 16)) { /* brk, udf */
		flow->kind = FLOW_TRAP;
	} else if (word == 0xd503201f) {
		flow->kind = FLOW_PADDING;
	} else if ((word & 0xff000000) == 0x8b000000) { /* add, of registers */
		history->sum = to + 1;
	} else {
		gboolean adds_constant = (word & 0xff800000) == 0x91000000;

		if (adds_constant && (to == ARM64_SP) != (from == ARM64_SP) && to != ARM64_FP && from != ARM64_FP)
			flow->kind = FLOW_STACK;
		if (adds_constant ? to == ARM64_SP
				  : from == ARM64_SP && ((word & 0x3bc00000) == 0x28c00000 || /* ldp, then add */
							 (word & 0x3b600c00) == 0x38400400))  /* ldr, then add */
			history->has_popped = TRUE;
		if (history->sum == to + 1)
			history->sum = 0;
	}
}

static gboolean is_x86_register(const cs_x86_op *operand, x86_reg wide, x86_reg narrow)
{
	return operand->type == X86_OP_REG && (operand->reg == wide || operand->reg == narrow);
}

static gboolean moves_x86_stack_pointer(const cs_insn *decoded)
{
	const cs_x86 *x86 = &decoded->detail->x86;
	gboolean has_sp = FALSE;

	for (const cs_x86_op *operand = x86->operands; operand < x86->operands + x86->op_count; operand++) {
		if (operand->type == X86_OP_IMM || is_x86_register(operand, X86_REG_RBP, X86_REG_EBP))
			return FALSE;
		has_sp |= is_x86_register(operand, X86_REG_RSP, X86_REG_ESP) ||
			  (decoded->id == X86_INS_LEA && operand->type == X86_OP_MEM &&
			   (operand->mem.base == X86_REG_RSP || operand->mem.base == X86_REG_ESP));
	}
	return has_sp;
}

static void read_x86_indirect_jump(const cs_x86 *x86, const struct history *history, struct flow *flow)
{
	const cs_x86_op *operand = x86->operands;

	flow->kind = FLOW_BY_POINTER;
	if (x86->prefix[1] == X86_NO_TRACK || (operand->type == X86_OP_REG && operand->reg == history->sum)) {
		flow->kind = FLOW_BY_SUM;
	} else if (operand->type == X86_OP_MEM && operand->mem.base == X86_REG_RIP) {
		flow->kind = FLOW_BY_SLOT;
		flow->target = flow->address + flow->size + operand->mem.disp;
	} else if (operand->type == X86_OP_MEM && !operand->mem.base && operand->mem.index) {
		flow->kind = FLOW_BY_ARRAY;
		flow->target = operand->mem.disp;
	}
}

static void read_x86_computation(const cs_insn *decoded, struct history *history, struct flow *flow)
{
	const cs_x86 *x86 = &decoded->detail->x86;
	const cs_x86_op *to = x86->operands, *from = to + 1;

	if (moves_x86_stack_pointer(decoded))
		flow->kind = FLOW_STACK;
	if (decoded->id == X86_INS_POP || decoded->id == X86_INS_LEAVE ||
	    (decoded->id == X86_INS_ADD && is_x86_register(to, X86_REG_RSP, X86_REG_ESP)))
		history->has_popped = TRUE;
	if (!x86->op_count || to->type != X86_OP_REG)
		return;
	if ((decoded->id == X86_INS_ADD && from->type != X86_OP_IMM) || (decoded->id == X86_INS_LEA && from->mem.index))
		history->sum = to->reg;
	else if (to->reg == history->sum)
		history->sum = 0;
}

static void read_x86(const FlowDecoder *decoder, struct history *history, struct flow *flow)
{
	const cs_insn *decoded = decoder->decoded;
	const cs_x86 *x86 = &decoded->detail->x86;
	guint segment = x86->prefix[1];

	flow->size = decoded->size;
	flow->is_locked = decoded->bytes[0] == X86_PREFIX_LOCK;
	flow->defies_probes = (segment && segment != X86_PREFIX_FS && segment != X86_PREFIX_GS) || x86->prefix[2];

	if (decoded->id == X86_INS_RET) {
		flow->kind = FLOW_RETURN;
	} else if (cs_insn_group(decoder->capstone, decoded, CS_GRP_CALL) || decoded->id == X86_INS_SYSCALL ||
		   decoded->id == X86_INS_SYSENTER || decoded->id == X86_INS_INT) {
		flow->kind = FLOW_CALL;
		if (decoded->id == X86_INS_CALL && x86->operands->type == X86_OP_IMM)
			flow->target = x86->operands->imm;
	} else if (decoded->id == X86_INS_UD2 || decoded->id == X86_INS_INT3 || decoded->id == X86_INS_HLT) {
		flow->kind = FLOW_TRAP;
	} else if (decoded->id == X86_INS_NOP) {
		flow->kind = FLOW_PADDING;
	} else if (!cs_insn_group(decoder->capstone, decoded, CS_GRP_JUMP) &&
		   !cs_insn_group(decoder->capstone, decoded, CS_GRP_BRANCH_RELATIVE)) {
		read_x86_computation(decoded, history, flow);
	} else if (x86->op_count == 1 && x86->operands->type == X86_OP_IMM) {
		flow->kind = decoded->id == X86_INS_JMP ? FLOW_JUMP : FLOW_BRANCH;
		flow->target = x86->operands->imm;
	} else {
		read_x86_indirect_jump(x86, history, flow);
	}
}

/* Of what Capstone 4 lacks or gets wrong, none of which jumps: vectors, and the registers of shadow stacks. */
static guint measure_x86_64(const guint8 *bytes, gsize size)
{
	static const guint8 zero_upper[] = { 0xc5, 0xf8, 0x77 }, zero_all[] = { 0xc5, 0xfc, 0x77 };

	if (size >= 3 && (!memcmp(bytes, zero_upper, 3) || !memcmp(bytes, zero_all, 3)))
		return 3;
	if (size >= 5 && bytes[0] == 0xf3 && (bytes[1] & 0xf0) == 0x40 && bytes[2] == 0x0f &&
	    (bytes[3] == 0x1e || bytes[3] == 0xae) && bytes[4] >= 0xc0)
		return 5;
	return vector_length(bytes, size);
}

static gboolean read_one(FlowDecoder *decoder, const guint8 *bytes, size_t size, struct history *history,
			 struct flow *flow)
{
	uint64_t address = flow->address;

	if (decoder->machine == EM_AARCH64) {
		if (size >= 4)
			read_arm64(cursor_unsigned(&(struct cursor){ bytes, bytes + size, FALSE }, 4), history, flow);
		return flow->size;
	}
	flow->size = decoder->machine == EM_X86_64 ? measure_x86_64(bytes, size) : 0;
	flow->defies_probes = flow->size != 0;
	if (!flow->size && cs_disasm_iter(decoder->capstone, &bytes, &size, &address, decoder->decoded))
		read_x86(decoder, history, flow);
	return flow->size;
}

gsize flow_decode(FlowDecoder *decoder, const guint8 *bytes, gsize size, guint64 address, GArray *flows)
{
	struct history history = {};
	gsize done = 0;

	while (done < size) {
		struct flow flow = { .address = address + done, .follows_pop = history.has_popped };

		if (!read_one(decoder, bytes + done, size - done, &history, &flow))
			break;
		if (flow.kind == FLOW_CALL || flow.kind >= FLOW_RETURN)
			history = (struct history){};
		g_array_append_val(flows, flow);
		done += flow.size;
	}
	return done;
}
