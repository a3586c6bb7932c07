/* SPDX-License-Identifier: GPL-2.0 */
/* How to get from one instruction to its caller: a row of the table that DWARF 5, section 6.4, describes. */
#pragma once

#include "daemon/unwind/eh_frame.h"
#include "daemon/unwind/machine.h"

enum recipe_kind {
	RECIPE_SAME,
	RECIPE_UNDEFINED,
	RECIPE_AT_OFFSET, /* from the CFA */
	RECIPE_IS_OFFSET,
	RECIPE_IN_REGISTER,
	RECIPE_AT_EXPRESSION, /* whose place in the table is the value */
	RECIPE_IS_EXPRESSION,
};

/* Where the caller's value of a register is. */
struct recipe {
	guint16 target;
	guint16 kind;
	gint32 value;
};

/* Rules are compared as bytes, up to their last recipe. */
struct rule {
	gint32 cfa_value; /* an offset from cfa_register, or the place of an expression */
	guint8 cfa_register;
	guint8 cfa_is_expression;
	guint8 is_signal_frame;
	guint8 is_first_frame;
	guint16 return_register;
	guint16 count;
	struct recipe recipes[REGISTER_COUNT];
};

static inline gsize rule_bytes(const struct rule *rule)
{
	return offsetof(struct rule, recipes) + rule->count * sizeof(struct recipe);
}

/* For the code at @offset in the file. FALSE if the table does not cover it, or cannot be understood. */
gboolean rule_compute(const EhFrame *table, const struct machine *machine, guint64 offset, struct rule *rule);

/*
 * Nearly every rule is plain: its CFA follows from the stack or frame pointer, and it only loads 64-bit registers from
 * close below that.
 */
struct plain_rule {
	guint16 cfa_offset;
	/* How far below the CFA each is saved. The first is 0 if the rule is not plain, and the others if they keep
	 * their value. */
	guint8 return_address, fp, base;
	guint8 deepest;
	guint8 is_from_fp;
};

struct plain_rule rule_as_plain(const struct rule *rule, const struct machine *machine);
