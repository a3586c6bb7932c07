// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/indexer/debug_search.h"

#include <string.h>
#include <unistd.h>
#include <zlib.h>

struct search {
	int socket;
	const struct debug_link *link;
	struct debug_file best;
	gboolean done;
	char *refused;
};

static guint32 crc_of(int fd)
{
	guint8 chunk[64 << 10];
	uLong crc = crc32(0, NULL, 0);
	ssize_t got;

	for (off_t at = 0; (got = pread(fd, chunk, sizeof(chunk), at)) > 0; at += got)
		crc = crc32(crc, chunk, got);
	return crc;
}

/* Two builds can be given one build id, so their code must lie alike too. */
static gboolean has_same_code(Elf *elf, const GArray *code)
{
	g_autoptr(GArray) own = elf_file_code(elf);

	for (guint i = 0; i < MIN(own->len, code->len); i++) {
		const GElf_Phdr *a = &g_array_index(own, GElf_Phdr, i), *b = &g_array_index(code, GElf_Phdr, i);

		if (a->p_vaddr + a->p_memsz != b->p_vaddr + b->p_memsz)
			return FALSE;
	}
	return TRUE;
}

static gboolean is_same_build(Elf *elf, int fd, const struct debug_link *link)
{
	g_autofree char *build_id = elf_file_build_id(elf);

	if (!link->build_id)
		return crc_of(fd) == link->crc;
	return !g_strcmp0(build_id, link->build_id) && (!link->code || has_same_code(elf, link->code));
}

/* Returns whether there is such a file. */
static gboolean try_file(struct search *search, enum request_kind kind, guint32 nth, const char *text)
{
	int fd = search->done ? -1 : protocol_ask(search->socket, kind, nth, text);
	g_autoptr(Elf) elf = fd < 0 ? NULL : elf_file_open(fd);
	GElf_Shdr header;

	if (fd < 0)
		return FALSE;
	if (!elf || !is_same_build(elf, fd, search->link)) {
		search->refused = search->refused ?: g_strdup(text);
		close(fd);
		return TRUE;
	}

	/* A dwz file may hold nothing but strings. */
	search->done = !search->link->code || elf_file_dwarf_bytes(elf);
	if (!search->done && (search->best.elf || !elf_file_section(elf, ".symtab", &header))) {
		close(fd);
		return TRUE;
	}
	if (search->best.elf) {
		elf_end(search->best.elf);
		close(search->best.fd);
		g_free(search->best.folder);
	}
	search->best = (struct debug_file){ g_steal_pointer(&elf), fd, g_path_get_dirname(text) };
	return TRUE;
}

static void try_catalogue(struct search *search, const char *key)
{
	for (guint32 nth = 0; key && try_file(search, REQUEST_CATALOGUE, nth, key); nth++)
		continue;
}

/* Frees @path. */
static void try_path(struct search *search, char *path)
{
	try_file(search, REQUEST_CONTAINER_PATH, 0, path);
	try_file(search, REQUEST_PATH, 0, path);
	g_free(path);
}

static void try_root(struct search *search, const char *root)
{
	const struct debug_link *link = search->link;

	if (link->build_id)
		try_path(search,
			 g_strdup_printf("%s/.build-id/%.2s/%s.debug", root, link->build_id, link->build_id + 2));
	if (link->name)
		try_path(search, g_build_filename(root, link->folder, link->name, NULL));
}

struct debug_file debug_search(int socket, const struct job *job, const struct debug_link *link, IndexWriter *writer)
{
	g_auto(GStrv) roots = g_strsplit(job->roots, ":", -1);
	struct search search = { .socket = socket, .link = link };

	try_catalogue(&search, link->build_id);
	if (link->name) {
		const char *folder = g_path_is_absolute(link->name) ? "/" : link->folder;

		try_catalogue(&search, basename(link->name));
		try_path(&search, g_build_filename(folder, link->name, NULL));
		try_path(&search, g_build_filename(link->folder, ".debug", basename(link->name), NULL));
	}
	for (char **root = roots; *root; root++)
		if (**root)
			try_root(&search, *root);

	if (!search.done && link->build_id && job->can_fetch) {
		if (job->kind == JOB_FULL)
			try_file(&search, REQUEST_FETCH, 0, link->build_id);
		else
			index_writer_header(writer)->flags |= INDEX_POSTPONED;
	}

	if (!search.done && search.refused)
		index_writer_complain(writer, "the debug file %s is from another build, and is not used",
				      search.refused);
	g_free(search.refused);
	return search.best;
}
