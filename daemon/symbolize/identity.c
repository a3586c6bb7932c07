// SPDX-License-Identifier: GPL-2.0
/* This runs with the daemon's privileges on anyone's files, so it reads only a few fixed fields of them. */
#include "daemon/symbolize/identity.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/symbolize/elf_layout.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define HASHED_END_BYTES ((off_t)8 << 20)
#define CHUNK_BYTES	 (64 << 10)
#define MAX_NOTES_BYTES	 2048

static void write_hex(char *text, const guint8 *bytes, gsize count)
{
	for (gsize i = 0; i < count; i++)
		g_snprintf(text + 2 * i, 3, "%02x", bytes[i]);
}

static gboolean copy_hex(char *to, gsize room, const char *text)
{
	return !text[strspn(text, "0123456789abcdef")] && g_strlcpy(to, text, room) < room;
}

gboolean identity_parse(const char *file_id, const char *build_id, struct identity *identity)
{
	*identity = (struct identity){};
	return (*file_id ? strlen(file_id) == sizeof(identity->file_id) - 1 : *build_id) &&
	       copy_hex(identity->file_id, sizeof(identity->file_id), file_id) &&
	       copy_hex(identity->build_id, sizeof(identity->build_id), build_id);
}

void identity_find_build_id(struct identity *identity, const guint8 *notes, gsize size)
{
	Elf64_Nhdr note;

	for (gsize at = 0; at + sizeof(note) <= size;) {
		gsize name = at + sizeof(note), value;

		memcpy(&note, notes + at, sizeof(note));
		value = name + ((note.n_namesz + (gsize)3) & ~(gsize)3);
		if (value + note.n_descsz > size)
			return;
		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    !memcmp(notes + name, ELF_NOTE_GNU, note.n_namesz) && note.n_descsz <= BUILD_ID_MAX_BYTES) {
			write_hex(identity->build_id, notes + value, note.n_descsz);
			return;
		}
		at = value + ((note.n_descsz + (gsize)3) & ~(gsize)3);
	}
}

static void read_notes(int fd, guint64 offset, guint64 size, struct identity *identity)
{
	guint8 notes[MAX_NOTES_BYTES];
	ssize_t got = pread(fd, notes, MIN(size, sizeof(notes)), (off_t)offset);

	if (got > 0)
		identity_find_build_id(identity, notes, got);
}

struct note_search {
	int fd;
	struct identity *identity;
};

static void read_section_notes(void *data, const char *name G_GNUC_UNUSED, const Elf64_Shdr *section)
{
	const struct note_search *search = data;

	if (section->sh_type == SHT_NOTE)
		read_notes(search->fd, section->sh_offset, section->sh_size, search->identity);
}

static void read_build_id(int fd, struct identity *identity)
{
	struct elf_layout layout;

	if (!elf_layout_read(fd, &layout))
		return;
	for (guint i = 0; i < layout.segment_count && !*identity->build_id; i++)
		if (layout.segments[i].p_type == PT_NOTE)
			read_notes(fd, layout.segments[i].p_offset, layout.segments[i].p_filesz, identity);
	/* A kernel module has no segments, nor has dwz's shared file. */
	if (!layout.segment_count)
		elf_layout_each_section(&layout, read_section_notes, &(struct note_search){ fd, identity });
}

/* By reading, not mapping: a file may be cut short under us. */
static gboolean hash_range(XXH3_state_t *state, int fd, off_t start, off_t end)
{
	g_autofree guint8 *chunk = g_malloc(CHUNK_BYTES);

	while (start < end) {
		ssize_t got = pread(fd, chunk, MIN(end - start, CHUNK_BYTES), start);

		if (got <= 0)
			return FALSE;
		XXH3_128bits_update(state, chunk, got);
		start += got;
	}
	return TRUE;
}

gboolean identity_read(int fd, struct identity *identity)
{
	XXH128_canonical_t digest;
	XXH3_state_t state;
	struct stat status;

	*identity = (struct identity){};
	if (fstat(fd, &status))
		return FALSE;

	XXH3_INITSTATE(&state);
	XXH3_128bits_reset_withSeed(&state, status.st_size);
	if (!hash_range(&state, fd, 0, MIN(status.st_size, HASHED_END_BYTES)) ||
	    !hash_range(&state, fd, MAX(HASHED_END_BYTES, status.st_size - HASHED_END_BYTES), status.st_size))
		return FALSE;
	XXH128_canonicalFromHash(&digest, XXH3_128bits_digest(&state));

	write_hex(identity->file_id, digest.digest, FILE_ID_BYTES);
	read_build_id(fd, identity);
	return TRUE;
}
