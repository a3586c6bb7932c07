/* SPDX-License-Identifier: GPL-2.0 */
/* Seeds for unwind.c, on any machine. The code is never run. */

	.text
#ifdef GO
code:	.skip 48

	/* The runtime's table, as daemon/symbolize/go_table.h has it, for two functions. */
	.section .gopclntab, "a"
table:	.long 0xfffffff1
	.byte 0, 0, 1, 8
	.quad 2, 0, code_address, names - table, 0, 0, values - table, functions - table
names:	.asciz "main.f"
values:	.byte 0
frames:	.byte 2, 4, 32, 16, 31, 4, 0
	.balign 4
functions:
	.long 0, first - functions, 24, second - functions, 48
first:	.long 0, 0, 0, 0, frames - values, 0, 0, 0, 0, 0, 0
second:	.long 24, 0, 0, 0, frames - values, 0, 0, 0, 0, 0, 0x100
#else
	/* The rules that compilers seldom write. */
	.cfi_startproc
	.cfi_lsda 3, 0
	.skip 4
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	.cfi_remember_state
	.skip 4
	.cfi_def_cfa_register 6
	.cfi_register 3, 5
	.cfi_val_offset 5, -8
	.skip 4
	.cfi_restore 6
	.cfi_same_value 3
	.cfi_restore_state
	.skip 4
	.cfi_undefined 16
	.skip 4
	.cfi_endproc

	.cfi_startproc
	.cfi_signal_frame
	/* The CFA, where a register is saved, and a register's value, each by an expression. */
	.cfi_escape 0x0f, 11, 0x77, 8, 0x80, 0, 0x3f, 0x1a, 0x3b, 0x2a, 0x33, 0x24, 0x22
	.skip 8
	.cfi_escape 0x0f, 3, 0x76, 0, 0x06
	.cfi_escape 0x10, 16, 2, 0x77, 16
	.skip 8
	.cfi_escape 0x16, 6, 7, 0x12, 0x08, 8, 0x1c, 0x23, 16, 0x13
	.skip 8
	.cfi_endproc
#endif

	.section .note.GNU-stack, ""
