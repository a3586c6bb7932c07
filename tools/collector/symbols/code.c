// SPDX-License-Identifier: GPL-2.0
#include "tools/collector/symbols/code.h"

#include <sys/stat.h>
#include <unistd.h>

#include "daemon/symbolize/elf_layout.h"
#include "daemon/symbolize/index_format.h"

/* The file's header and the table of segments, as linkers place them. */
#define HEADERS_BYTES (sizeof(Elf64_Ehdr) + ELF_MAX_SEGMENTS * sizeof(Elf64_Phdr))

static gboolean is_code(const Elf64_Phdr *segment)
{
	return segment->p_type == PT_LOAD && segment->p_flags & PF_X && segment->p_filesz;
}

/* 0 if some code is past @limit, or if segments overlap so that they have more than that. */
static guint64 find_end(const struct elf_layout *layout, guint64 limit)
{
	guint64 end = 0, bytes = 0;

	for (const Elf64_Phdr *segment = layout->segments; segment < layout->segments + layout->segment_count;
	     segment++) {
		if (!is_code(segment))
			continue;
		if (segment->p_offset > limit || segment->p_filesz > limit - segment->p_offset)
			return 0;
		bytes += segment->p_filesz;
		end = MAX(end, segment->p_offset + segment->p_filesz);
	}
	return bytes <= limit ? end : 0;
}

GBytes *code_extract(int fd)
{
	struct elf_layout layout;
	struct stat status;
	guint64 end = !fstat(fd, &status) && elf_layout_read(fd, &layout)
			      ? find_end(&layout, MIN((guint64)status.st_size, INDEX_MAX_BYTES))
			      : 0;
	g_autofree char *image = g_malloc0(end);
	gboolean is_whole = end && pread(fd, image, MIN(end, HEADERS_BYTES), 0) > 0;

	for (guint i = 0; is_whole && i < layout.segment_count; i++) {
		const Elf64_Phdr *segment = &layout.segments[i];

		is_whole = !is_code(segment) || pread(fd, image + segment->p_offset, segment->p_filesz,
						      (off_t)segment->p_offset) == (ssize_t)segment->p_filesz;
	}
	return is_whole ? g_bytes_new_take(g_steal_pointer(&image), end) : g_bytes_new_static("", 0);
}
