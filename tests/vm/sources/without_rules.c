// SPDX-License-Identifier: GPL-2.0
/* To be built with frame pointers and no unwind tables, as the code of a JIT is. */
void without_rules(void (*function)(void))
{
	function();
}
