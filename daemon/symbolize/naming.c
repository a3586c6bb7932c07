// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/naming.h"

guint32 naming_add_frames(Profile *profile, const struct symbol_frame *frames, guint count)
{
	guint32 line = 0;

	while (count--) {
		struct function function = { .name = profile_add_string(profile, frames[count].name),
					     .linkage_name = profile_add_string(profile, frames[count].linkage_name),
					     .file = profile_add_string(profile, frames[count].file) };

		line = profile_add_line(profile, (struct line){ profile_add_function(profile, function),
								frames[count].line, line, frames[count].start_line });
	}
	return line;
}

guint naming_find(const SymbolIndex *index, const struct location *location,
		  struct symbol_frame frames[static INDEX_MAX_FRAMES])
{
	guint32 base = location->kind == FRAME_KERNEL ? symbol_index_header(index)->kernel_text : 0;

	return location->kind == FRAME_KERNEL && !base ? 0 : symbol_index_find(index, base + location->offset, frames);
}

static guint32 line_from_index(Profile *profile, const SymbolIndex *index, const struct location *location)
{
	struct symbol_frame frames[INDEX_MAX_FRAMES];
	guint count = naming_find(index, location, frames);

	return count && (!location->line || *frames->file) ? naming_add_frames(profile, frames, count) : location->line;
}

static guint32 line_from_kernel(Profile *profile, KernelSymbols *kernel, const struct location *location)
{
	const struct binary *binary = profile_binary(profile, location->binary);
	g_autofree char *name = kernel_symbols_find(kernel, profile_string(profile, binary->path),
						    profile_string(profile, binary->build_id), location->offset);

	return name ? profile_add_named_line(profile, name) : 0;
}

void naming_apply(Profile *profile, SymbolIndex *const *indexes, KernelSymbols *kernel)
{
	guint32 count = intern_count(profile->locations);
	g_autofree guint32 *lines = g_new0(guint32, count + 1);

	for (guint32 id = 1; id <= count; id++) {
		const struct location *location = profile_location(profile, id);
		const SymbolIndex *index = indexes[location->binary];

		lines[id] = index ? line_from_index(profile, index, location) : location->line;
		if (!lines[id] && location->binary && location->kind == FRAME_KERNEL)
			lines[id] = line_from_kernel(profile, kernel, location);
	}
	profile_set_lines(profile, lines);

	for (guint32 id = 1; id <= intern_count(profile->binaries); id++) {
		if (!indexes[id])
			continue;
		naming_complain(profile, id, symbol_index_problem(indexes[id]));
		symbol_index_rest(indexes[id]);
	}
}

void naming_complain(Profile *profile, guint32 binary, const char *problem)
{
	g_autofree char *text = NULL;

	if (!problem || !*problem)
		return;
	/* It is the same for every binary, so it is said once. */
	if (g_str_has_prefix(problem, "debuginfod ")) {
		profile_add_notice(profile, problem);
		return;
	}
	text = g_strdup_printf("symbols of %s: %s", profile_string(profile, profile_binary(profile, binary)->path),
			       problem);
	profile_add_notice(profile, text);
}
