// SPDX-License-Identifier: GPL-2.0
#include "daemon/unwind/machine.h"

/* On x86 the dynamic linker's resolver, which realigns its stack, finds its frame by register 3. */
static const struct machine machines[] = {
	[KSTROBE_MACHINE_X86_64] = { 8, 16, 7, 6, 16, FALSE, G_MAXUINT64, 1U << 3 | 1U << 6 | 1U << 7 | 1U << 16, 3 },
	[KSTROBE_MACHINE_X86_32] = { 4, 8, 4, 5, 8, FALSE, G_MAXUINT32, 1U << 3 | 1U << 4 | 1U << 5 | 1U << 8, 3 },
	[KSTROBE_MACHINE_ARM64] = { 8, 32, 31, 29, 30, TRUE, (G_GUINT64_CONSTANT(1) << 48) - 1, 7U << 29, 0 },
};

const struct machine *machine_find(guint32 id)
{
	return id < G_N_ELEMENTS(machines) && machines[id].word_bytes ? &machines[id] : NULL;
}
