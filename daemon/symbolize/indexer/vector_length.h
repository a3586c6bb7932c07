/* SPDX-License-Identifier: GPL-2.0 */
/* Capstone lacks many of AVX-512's instructions. Their lengths alone keep the instructions after them right. */
#pragma once

#include <glib.h>

/* Of the x86-64 instruction that begins with a VEX or EVEX prefix. 0 for any other, or if @size is too little. */
guint vector_length(const guint8 *bytes, gsize size);
