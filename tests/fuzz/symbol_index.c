// SPDX-License-Identifier: GPL-2.0
/* A symbol index, as the cache or a collector holds it. All that it says must lie within its own bytes. */
#include "daemon/symbolize/index.h"
#include "tests/fuzz/shared/harness.h"

static void check_text(const SymbolIndex *index, const char *text)
{
	gsize size;
	const char *first = g_bytes_get_data(symbol_index_bytes(index), &size);

	g_assert_true(!*text || (text >= first && text + strlen(text) < first + size));
}

static void look_up(const SymbolIndex *index, guint64 offset)
{
	struct symbol_frame frames[INDEX_MAX_FRAMES];
	struct symbol_extent extent = symbol_index_extent(index, offset);

	g_assert_true(extent.start == extent.end || (extent.start <= offset && offset < extent.end));
	for (guint i = symbol_index_find(index, offset, frames); i-- > 0;) {
		check_text(index, frames[i].name);
		check_text(index, frames[i].linkage_name);
		check_text(index, frames[i].file);
	}
}

void fuzz_one(const guint8 *bytes, gsize size)
{
	g_autoptr(GBytes) content = g_bytes_new(bytes, size);
	g_autoptr(SymbolIndex) index = symbol_index_from_bytes(content);
	g_autoptr(GPtrArray) files = NULL;
	const guint32 *words = g_bytes_get_data(content, NULL);

	if (!index)
		return;

	/* Each row's start is among its words. */
	for (gsize i = 0; i < size / sizeof(*words); i++)
		look_up(index, (guint64)words[i] - i % 3 / 2);

	check_text(index, symbol_index_problem(index));
	files = symbol_index_list_files(index);
	for (guint i = 0; i < files->len; i++)
		check_text(index, files->pdata[i]);
}
