/* SPDX-License-Identifier: GPL-2.0 */
/* What has been learnt of this host's files and its kernel. Pipelines that share it learn each thing once. */
#pragma once

#include "daemon/maps/file_memory.h"
#include "daemon/symbolize/symbolizer.h"

typedef struct knowledge {
	FileMemory *files;
	Symbolizer *symbolizer; /* NULL if no names are wanted */
	KernelSymbols *kernel;
} Knowledge;

Knowledge *knowledge_create(gboolean wants_names);
void knowledge_destroy(Knowledge *knowledge);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Knowledge, knowledge_destroy)
