// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/elf_purpose.h"

#include <sys/stat.h>
#include <unistd.h>

#include "daemon/symbolize/elf_layout.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define CHUNK_BYTES (64 << 10)

struct hashing {
	int fd;
	guint64 left_bytes; /* since sections may overlap */
	guint64 hash;
};

static void note_code(void *data, const char *name G_GNUC_UNUSED, const Elf64_Shdr *section)
{
	*(gboolean *)data |= (section->sh_flags & SHF_EXECINSTR) != 0;
}

static gboolean is_cut_short(const struct elf_layout *layout)
{
	guint64 table_bytes =
		layout->header.e_shnum * (layout->word_bytes == 8 ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr));
	struct stat status;

	return fstat(layout->fd, &status) || layout->header.e_shoff > (guint64)status.st_size ||
	       table_bytes > status.st_size - layout->header.e_shoff;
}

gboolean elf_purpose_read(int fd, struct identity *identity, struct elf_purpose *purpose, const char **flaw)
{
	struct elf_layout layout;

	*purpose = (struct elf_purpose){};
	*flaw = "it is not an ELF file";
	if (!elf_layout_read(fd, &layout) || !identity_read(fd, identity))
		return FALSE;

	*flaw = NULL;
	purpose->is_linked = layout.segment_count > 0;
	purpose->has_code = !layout.header.e_shnum;
	elf_layout_each_section(&layout, note_code, &purpose->has_code);
	for (const Elf64_Phdr *segment = layout.segments; segment < layout.segments + layout.segment_count; segment++)
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
			purpose->extent = XXH3_64bits_withSeed(&(guint64){ segment->p_vaddr + segment->p_memsz },
							       sizeof(guint64), purpose->extent);

	if (is_cut_short(&layout))
		*flaw = "it is cut short";
	else if (!*identity->build_id && purpose->is_linked && !purpose->has_code)
		*flaw = "nothing ties a debug file without a build id to its binary; link with --build-id, or upload "
			"the unstripped binary";
	else if (!*identity->build_id && !purpose->is_linked)
		*flaw = "it is not linked, and has no build id";
	return TRUE;
}

static void hash_section(void *data, const char *name G_GNUC_UNUSED, const Elf64_Shdr *section)
{
	struct hashing *hashing = data;
	guint64 size = section->sh_flags & SHF_EXECINSTR ? MIN(section->sh_size, hashing->left_bytes) : 0;
	g_autofree guint8 *chunk = g_malloc(CHUNK_BYTES);
	ssize_t got;

	hashing->left_bytes -= size;
	for (guint64 at = 0;
	     (got = pread(hashing->fd, chunk, MIN(size - at, CHUNK_BYTES), (off_t)(section->sh_offset + at))) > 0;
	     at += got)
		hashing->hash = XXH3_64bits_withSeed(chunk, got, hashing->hash);
}

guint64 elf_purpose_hash_code(int fd)
{
	struct hashing hashing = { .fd = fd };
	struct elf_layout layout;
	struct stat status;

	if (fstat(fd, &status) || !elf_layout_read(fd, &layout))
		return 0;
	hashing.left_bytes = status.st_size;
	elf_layout_each_section(&layout, hash_section, &hashing);
	return hashing.hash;
}
