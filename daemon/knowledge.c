// SPDX-License-Identifier: GPL-2.0
#include "daemon/knowledge.h"

Knowledge *knowledge_create(gboolean wants_names)
{
	Knowledge *knowledge = g_new(Knowledge, 1);

	*knowledge = (Knowledge){ file_memory_create(), wants_names ? symbolizer_create() : NULL,
				  kernel_symbols_create("/proc", "/sys") };
	return knowledge;
}

void knowledge_destroy(Knowledge *knowledge)
{
	file_memory_unref(knowledge->files);
	g_clear_pointer(&knowledge->symbolizer, symbolizer_unref);
	kernel_symbols_destroy(knowledge->kernel);
	g_free(knowledge);
}
