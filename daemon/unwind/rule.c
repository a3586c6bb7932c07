// SPDX-License-Identifier: GPL-2.0
#include "daemon/unwind/rule.h"

#include <dwarf.h>

#include "daemon/unwind/stub.h"

#define MAX_REMEMBERED 8
/* A function's program is run for each new address in it, on the drain thread. Real ones are far shorter. */
#define MAX_PROGRAM_BYTES (64 << 10)

struct row {
	guint64 cfa_register;
	gint32 cfa_value;
	guint32 cfa_expression;
	gboolean cfa_is_expression;
	struct recipe recipes[REGISTER_COUNT];
};

struct interpreter {
	const EhFrame *table;
	const struct frame_program *program;
	struct cursor code;
	guint64 address;
	struct row row, initial;
	guint depth;
	struct row remembered[MAX_REMEMBERED];
};

static void set_recipe(struct interpreter *state, guint64 target, enum recipe_kind kind, guint64 value)
{
	if (target < REGISTER_COUNT)
		state->row.recipes[target] = (struct recipe){ .kind = kind, .value = (gint32)value };
}

static void restore_recipe(struct interpreter *state, guint64 target)
{
	if (target < REGISTER_COUNT)
		state->row.recipes[target] = state->initial.recipes[target];
}

static guint64 read_offset(struct interpreter *state, gboolean is_signed)
{
	return cursor_leb128(&state->code, is_signed) * state->program->data_factor;
}

static guint32 skip_expression(struct interpreter *state)
{
	guint32 place = eh_frame_place(state->table, &state->code);

	cursor_take(&state->code, cursor_uleb128(&state->code));
	return place;
}

static void set_cfa_register(struct interpreter *state)
{
	state->row.cfa_register = cursor_uleb128(&state->code);
	state->row.cfa_is_expression = FALSE;
}

/* The instructions whose first operand is a register. */
static void describe_register(struct interpreter *state, guint opcode)
{
	guint64 target = cursor_uleb128(&state->code);

	switch (opcode) {
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		set_recipe(state, target, RECIPE_AT_OFFSET, read_offset(state, opcode == DW_CFA_offset_extended_sf));
		break;
	case DW_CFA_GNU_negative_offset_extended:
		set_recipe(state, target, RECIPE_AT_OFFSET, -read_offset(state, FALSE));
		break;
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		set_recipe(state, target, RECIPE_IS_OFFSET, read_offset(state, opcode == DW_CFA_val_offset_sf));
		break;
	case DW_CFA_restore_extended:
		restore_recipe(state, target);
		break;
	case DW_CFA_undefined:
		set_recipe(state, target, RECIPE_UNDEFINED, 0);
		break;
	case DW_CFA_same_value:
		set_recipe(state, target, RECIPE_SAME, 0);
		break;
	case DW_CFA_register:
		set_recipe(state, target, RECIPE_IN_REGISTER, cursor_uleb128(&state->code));
		break;
	case DW_CFA_expression:
		set_recipe(state, target, RECIPE_AT_EXPRESSION, skip_expression(state));
		break;
	case DW_CFA_val_expression:
		set_recipe(state, target, RECIPE_IS_EXPRESSION, skip_expression(state));
		break;
	default:
		cursor_fail(&state->code);
	}
}

static void execute(struct interpreter *state, guint opcode)
{
	struct cursor *code = &state->code;

	switch (opcode) {
	case DW_CFA_nop:
	case DW_CFA_AARCH64_negate_ra_state: /* signatures are always stripped */
		break;
	case DW_CFA_GNU_args_size:
		cursor_uleb128(code);
		break;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		state->address +=
			cursor_unsigned(code, 1U << (opcode - DW_CFA_advance_loc1)) * state->program->code_factor;
		break;
	case DW_CFA_remember_state:
		if (state->depth < MAX_REMEMBERED)
			state->remembered[state->depth++] = state->row;
		else
			cursor_fail(code);
		break;
	case DW_CFA_restore_state:
		if (state->depth)
			state->row = state->remembered[--state->depth];
		else
			cursor_fail(code);
		break;
	case DW_CFA_def_cfa:
		set_cfa_register(state);
		G_GNUC_FALLTHROUGH;
	case DW_CFA_def_cfa_offset:
		state->row.cfa_value = (gint32)cursor_uleb128(code);
		break;
	case DW_CFA_def_cfa_sf:
		set_cfa_register(state);
		G_GNUC_FALLTHROUGH;
	case DW_CFA_def_cfa_offset_sf:
		state->row.cfa_value = (gint32)read_offset(state, TRUE);
		break;
	case DW_CFA_def_cfa_register:
		set_cfa_register(state);
		break;
	case DW_CFA_def_cfa_expression:
		state->row.cfa_expression = skip_expression(state);
		state->row.cfa_is_expression = TRUE;
		break;
	default:
		describe_register(state, opcode);
	}
}

/* Runs @code until the row is that of @address. Three instructions have an operand in their low six bits. */
static gboolean run(struct interpreter *state, struct cursor code, guint64 address)
{
	if (code.end - code.at > MAX_PROGRAM_BYTES)
		return FALSE;
	state->code = code;

	while (cursor_has_more(&state->code) && state->address <= address) {
		guint opcode = cursor_unsigned(&state->code, 1), operand = opcode & 0x3f;

		if (opcode - operand == DW_CFA_advance_loc)
			state->address += operand * state->program->code_factor;
		else if (opcode - operand == DW_CFA_offset)
			set_recipe(state, operand, RECIPE_AT_OFFSET, read_offset(state, FALSE));
		else if (opcode - operand == DW_CFA_restore)
			restore_recipe(state, operand);
		else
			execute(state, opcode);
	}
	return !state->code.failed;
}

static gboolean compact(const struct row *row, const struct frame_program *program, const struct machine *machine,
			struct rule *rule)
{
	guint32 wanted = program->is_signal_frame ? G_MAXUINT32 : machine->followed;

	if (program->return_register >= REGISTER_COUNT ||
	    (!row->cfa_is_expression && row->cfa_register >= REGISTER_COUNT))
		return FALSE;
	*rule = (struct rule){
		.cfa_value = row->cfa_is_expression ? (gint32)row->cfa_expression : row->cfa_value,
		.cfa_register = row->cfa_register,
		.cfa_is_expression = row->cfa_is_expression,
		.is_signal_frame = program->is_signal_frame,
		.is_first_frame = row->recipes[program->return_register].kind == RECIPE_UNDEFINED,
		.return_register = program->return_register,
	};

	for (guint target = 0; target < REGISTER_COUNT; target++) {
		if (row->recipes[target].kind == RECIPE_SAME ||
		    !(wanted >> target & 1 || target == rule->return_register))
			continue;
		rule->recipes[rule->count] = row->recipes[target];
		rule->recipes[rule->count++].target = target;
	}
	return TRUE;
}

/* As at a function's first instruction, but for what the stub has pushed. */
static gboolean describe_stub(const EhFrame *table, const struct machine *machine, guint64 address, struct rule *rule)
{
	gint32 call_bytes = machine->has_link_register ? 0 : (gint32)machine->word_bytes;
	gsize offset;
	GBytes *stubs = eh_frame_find_stubs(table, address, &offset);

	if (!stubs)
		return FALSE;
	*rule = (struct rule){
		.cfa_value = call_bytes + (gint32)stub_pushed_bytes(machine, stubs, offset),
		.cfa_register = machine->sp,
		.return_register = machine->return_address,
		.count = call_bytes != 0,
		.recipes = { { machine->return_address, RECIPE_AT_OFFSET, -call_bytes } },
	};
	return TRUE;
}

/* A frame holds its own return address. glibc's resolver on arm64 leaves out what the PLT has pushed, and so does not.
 */
static void take_in_return_address(struct rule *rule, const struct machine *machine)
{
	gint32 missing = 0;

	if (!machine->has_link_register || rule->is_signal_frame || rule->cfa_is_expression)
		return;
	for (const struct recipe *recipe = rule->recipes; recipe < rule->recipes + rule->count; recipe++)
		if (recipe->target == rule->return_register && recipe->kind == RECIPE_AT_OFFSET &&
		    recipe->value == (gint32)machine->word_bytes)
			missing = 2 * recipe->value;

	rule->cfa_value = (gint32)((guint32)rule->cfa_value + missing);
	for (struct recipe *recipe = rule->recipes; recipe < rule->recipes + rule->count; recipe++)
		if (recipe->kind == RECIPE_AT_OFFSET)
			recipe->value = (gint32)((guint32)recipe->value - missing);
}

gboolean rule_compute(const EhFrame *table, const struct machine *machine, guint64 offset, struct rule *rule)
{
	guint64 address = eh_frame_address(table, offset);
	struct frame_program program;
	struct interpreter state;

	if (!eh_frame_find(table, address, &program))
		return describe_stub(table, machine, address, rule);

	state.table = table;
	state.program = &program;
	state.address = program.start;
	state.row = state.initial = (struct row){ .cfa_register = REGISTER_COUNT };
	state.depth = 0;
	if (!run(&state, program.initial, address))
		return FALSE;
	state.initial = state.row;
	if (!run(&state, program.own, address) || !compact(&state.row, &program, machine, rule))
		return FALSE;
	take_in_return_address(rule, machine);
	return TRUE;
}

struct plain_rule rule_as_plain(const struct rule *rule, const struct machine *machine)
{
	struct plain_rule plain = { .cfa_offset = rule->cfa_value, .is_from_fp = rule->cfa_register == machine->fp };

	if (rule->cfa_is_expression || rule->is_signal_frame || machine->word_bytes != sizeof(guint64) ||
	    rule->return_register != machine->return_address ||
	    (rule->cfa_register != machine->sp && !plain.is_from_fp))
		return (struct plain_rule){};

	for (const struct recipe *recipe = rule->recipes; recipe < rule->recipes + rule->count; recipe++) {
		gint64 depth = -(gint64)recipe->value;

		if (recipe->kind != RECIPE_AT_OFFSET || recipe->target == machine->sp ||
		    depth < (gint64)sizeof(guint64) || depth > G_MAXUINT8)
			return (struct plain_rule){};
		if (recipe->target == machine->return_address)
			plain.return_address = depth;
		else if (recipe->target == machine->fp)
			plain.fp = depth;
		else
			plain.base = depth;
		plain.deepest = MAX(plain.deepest, depth);
	}
	return rule->cfa_value == plain.cfa_offset ? plain : (struct plain_rule){};
}
