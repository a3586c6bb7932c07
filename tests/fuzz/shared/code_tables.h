/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "daemon/symbolize/jit/code_table.h"

/* Asserts that in the end both tables say the same of @address. */
void fuzz_compare_code(CodeTable *one, CodeTable *other, guint64 address);
