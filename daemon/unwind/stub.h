/* SPDX-License-Identifier: GPL-2.0 */
/* Stubs of a PLT that has no unwind rules. On their way to the loader's resolver, they push. */
#pragma once

#include "daemon/unwind/machine.h"

/* How much has been pushed since the call, when the instruction at @offset in @section is next. */
guint stub_pushed_bytes(const struct machine *machine, GBytes *section, gsize offset);
