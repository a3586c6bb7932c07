// SPDX-License-Identifier: GPL-2.0
/* After the prefix come an opcode, ModR/M, and perhaps SIB, a displacement and one immediate byte. */
#include "daemon/symbolize/indexer/vector_length.h"

#include <string.h>

#define VEX_SHORT 0xc5
#define VEX_LONG  0xc4
#define EVEX	  0x62

#define MAP_0F	 1
#define MAP_0F3A 3

#define MODE_REGISTER 3
#define RM_SIB	      4
#define RM_NO_BASE    5

/* ModR/M and what it brings. */
static guint operand_length(guint8 modrm, guint8 sib)
{
	guint mode = modrm >> 6;
	gboolean has_sib = (modrm & 7) == RM_SIB;
	guint base = (has_sib ? sib : modrm) & 7;

	if (mode == MODE_REGISTER)
		return 1;
	return 1 + has_sib + (mode == 1 ? 1 : mode == 2 || base == RM_NO_BASE ? 4 : 0);
}

static gboolean has_immediate(guint map, guint8 opcode)
{
	static const guint8 of_0f[] = { 0x70, 0x71, 0x72, 0x73, 0xc2, 0xc4, 0xc5, 0xc6 };

	return map == MAP_0F3A || (map == MAP_0F && memchr(of_0f, opcode, sizeof(of_0f)));
}

guint vector_length(const guint8 *bytes, gsize size)
{
	guint8 head[8] = {};
	guint prefix, map, length;

	memcpy(head, bytes, MIN(size, sizeof(head)));
	if (head[0] != VEX_SHORT && head[0] != VEX_LONG && head[0] != EVEX)
		return 0;

	prefix = head[0] == VEX_SHORT ? 2 : head[0] == VEX_LONG ? 3 : 4;
	map = head[0] == VEX_SHORT ? MAP_0F : head[1] & (head[0] == VEX_LONG ? 0x1f : 7);
	length = prefix + 1 + operand_length(head[prefix + 1], head[prefix + 2]) + has_immediate(map, head[prefix]);
	return length <= size ? length : 0;
}
