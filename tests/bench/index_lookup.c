// SPDX-License-Identifier: GPL-2.0
/* index_lookup INDEX: names the file offsets on standard input, and prints them as llvm-symbolizer --no-demangle does.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/symbolize/index.h"

static void print_frame(const struct symbol_frame *frame)
{
	fputs_unlocked(*frame->linkage_name ? frame->linkage_name : frame->name, stdout);
	putchar_unlocked('\n');
	fputs_unlocked(*frame->file ? frame->file : "??", stdout);
	printf(":%u:0\n", frame->line);
}

int main(int argc, char **argv)
{
	g_autoptr(SymbolIndex) index = argc == 2 ? symbol_index_map(open(argv[1], O_RDONLY | O_CLOEXEC)) : NULL;
	struct symbol_frame frames[INDEX_MAX_FRAMES];
	char line[32];

	if (!index) {
		fputs("usage: index_lookup INDEX <OFFSETS\n", stderr);
		return 2;
	}

	while (fgets_unlocked(line, sizeof(line), stdin)) {
		guint count = symbol_index_find(index, strtoull(line, NULL, 16), frames);

		for (guint i = 0; i < count; i++)
			print_frame(&frames[i]);
		fputs_unlocked(count ? "\n" : "??\n??:0:0\n\n", stdout);
	}
	return 0;
}
