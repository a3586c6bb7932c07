/* SPDX-License-Identifier: GPL-2.0 */
/* What is particular to each runtime: how it is recognised, how it spells names, and which flags it needs. */
#pragma once

#include "daemon/maps/address_space.h"
#include "daemon/symbolize/jit/code_table.h"

struct runtime {
	const char *binary;   /* of its frames, such as "[node]" */
	const char *files[4]; /* one of which it has mapped; '*' stands for anything */
	void (*tidy)(CodeName *name);
	gboolean is_asked_for_map;

	/* Both complete a sentence that begins with the executable. */
	const char *without_names;
	const char *without_flag;
	const char *flag; /* that it needs for whole stacks, or NULL */
};

/* Never NULL: there is an entry for all others. */
const struct runtime *runtime_recognise(const AddressSpace *space);
gboolean runtime_is_known(const struct runtime *runtime);

/* Whether the process was started without the runtime's flag, as far as its arguments and environment tell. */
gboolean runtime_lacks_flag(const struct runtime *runtime, pid_t pid);
