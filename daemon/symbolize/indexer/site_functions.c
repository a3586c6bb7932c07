// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/indexer/site_functions.h"

#include <elfutils/libdwelf.h>
#include <string.h>

#include "daemon/probes/wildcard.h"
#include "daemon/symbolize/indexer/debug_search.h"
#include "daemon/symbolize/indexer/demangle.h"
#include "daemon/symbolize/indexer/elf_symbols.h"
#include "daemon/symbolize/indexer/go_symbols.h"
#include "daemon/symbolize/indexer/ifunc.h"
#include "daemon/symbolize/indexer/site_exits.h"
#include "uapi/kstrobe_probe.h"

/* Well over what a capture can have, so that a pattern that is too wide is refused at once. */
#define MAX_DECODED (4 * KSTROBE_MAX_PROBES)

struct match {
	guint32 offset;
	guint rank;
	char *name, *symbol;
};

struct search {
	const char *pattern;
	Elf *binary;
	GArray *code;
	GHashTable *matches; /* offset -> struct match, the best of its aliases */
	CodeMap *map;	     /* or NULL */
};

static void destroy_match(void *data)
{
	struct match *match = data;

	g_free(match->name);
	g_free(match->symbol);
	g_free(match);
}

/* Without its parameters, what follows them, and tags such as [abi:cxx11]. */
static char *shorten(const char *name)
{
	GString *bare = g_string_new(name);
	const char *last = strrchr(name, ')');
	int depth = 0;

	for (gssize i = last && !strstr(last, "::") ? last - name : -1; i >= 0; i--) {
		depth += (name[i] == ')') - (name[i] == '(');
		if (!depth) {
			g_string_truncate(bare, i);
			break;
		}
	}
	for (const char *tag; (tag = strstr(bare->str, "[abi:")) && strchr(tag, ']');)
		g_string_erase(bare, tag - bare->str, strchr(tag, ']') + 1 - tag);
	return g_string_free(bare, FALSE);
}

static gboolean is_cold(const char *symbol)
{
	g_autofree char *whole = demangle_part(symbol);

	return whole && strstr(symbol + strlen(whole), ".cold");
}

/*
 * The name to show, if the symbol matches. A compiler's copies of a function, as f.constprop.0, answer to its name.
 * Its parts do not, since they would count one call twice. Parameters' types match only where they are asked for.
 */
static char *match_symbol(const char *pattern, const char *symbol)
{
	g_autofree char *whole = demangle_part(symbol), *name = NULL, *bare = NULL;

	if (whole && (is_cold(symbol) || strstr(symbol, ".part.")))
		return strchr(pattern, '.') && wildcard_match(pattern, symbol) ? g_strdup(symbol) : NULL;

	name = demangle(whole ?: symbol);
	if ((!name || g_str_has_prefix(pattern, "_Z") || g_str_has_prefix(pattern, "_R")) &&
	    (wildcard_match(pattern, symbol) || (whole && wildcard_match(pattern, whole))))
		return g_strdup(name ?: whole ?: symbol);

	bare = name ? shorten(name) : NULL;
	return name && (wildcard_match(pattern, bare) || (strchr(pattern, '(') && wildcard_match(pattern, name)))
		       ? g_steal_pointer(&name)
		       : NULL;
}

static void add_match(const struct search *search, guint32 offset, const char *name, const char *symbol, guint rank)
{
	const struct match *rival = g_hash_table_lookup(search->matches, GUINT_TO_POINTER(offset));
	struct match *match;

	if (!offset || (rival && rival->rank >= rank))
		return;
	match = g_new(struct match, 1);
	*match = (struct match){ offset, rank, g_strdup(name), g_strdup(symbol) };
	g_hash_table_replace(search->matches, GUINT_TO_POINTER(offset), match);
}

static void try_symbol(const struct search *search, const GElf_Sym *entry, const char *versioned)
{
	g_autofree char *symbol = g_strndup(versioned, strcspn(versioned, "@"));
	g_autofree char *name = *symbol ? match_symbol(search->pattern, symbol) : NULL;
	g_autoptr(GArray) addresses = NULL;

	if (search->map)
		code_map_add_symbol(search->map, entry, symbol);
	if (!name)
		return;
	if (GELF_ST_TYPE(entry->st_info) == STT_GNU_IFUNC)
		addresses = ifunc_find_choices(search->binary, search->code, entry);
	else
		addresses = g_array_append_val(g_array_new(FALSE, FALSE, sizeof(guint64)), entry->st_value);

	for (guint i = 0; i < addresses->len; i++) {
		guint64 address = g_array_index(addresses, guint64, i);

		add_match(search, elf_file_span(search->code, address, address + 1).start, name, symbol,
			  elf_symbols_rank(entry, symbol));
	}
}

static void read_tables(const struct search *search, Elf *elf)
{
	GElf_Shdr header;
	GElf_Sym entry;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
		Elf_Data *entries = header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM
					    ? elf_getdata(section, NULL)
					    : NULL;

		for (int i = 0; gelf_getsym(entries, i, &entry); i++)
			if (elf_symbols_is_function(&entry) && entry.st_shndx != SHN_UNDEF)
				try_symbol(search, &entry, elf_strptr(elf, header.sh_link, entry.st_name) ?: "");
	}
}

static void try_go_function(void *data, struct span span, const char *name)
{
	const struct search *search = data;

	if (wildcard_match(search->pattern, name))
		add_match(search, span.start, name, name, 0);
}

static void read_stripped_symbols(struct search *search, int socket, const struct job *job)
{
	g_autoptr(IndexWriter) complaints = index_writer_create();
	g_autofree char *build_id = elf_file_build_id(search->binary);
	struct debug_link link = { .build_id = build_id, .folder = job->folder, .code = search->code };
	g_autofree guint8 *image = NULL;
	g_autoptr(Elf) embedded = elf_symbols_open_embedded(complaints, search->binary, &image);

	link.name = dwelf_elf_gnu_debuglink(search->binary, &link.crc);
	read_tables(search, embedded);
	read_tables(search, debug_search(socket, job, &link, complaints).elf);
	go_symbols_each(search->code, search->binary, try_go_function, search);
}

static guint64 address_of(const GArray *code, guint32 offset)
{
	for (guint i = 0; i < code->len; i++) {
		const GElf_Phdr *segment = &g_array_index(code, GElf_Phdr, i);

		if (offset - segment->p_offset < segment->p_memsz)
			return segment->p_vaddr + (offset - segment->p_offset);
	}
	return 0;
}

void site_functions_list(GByteArray *list, Elf *elf, int fd, int socket, const struct job *job)
{
	g_autoptr(GHashTable) matches = g_hash_table_new_full(NULL, NULL, NULL, destroy_match);
	g_autoptr(GArray) code = elf_file_code(elf);
	g_autoptr(CodeMap) map = fd < 0 ? NULL : code_map_create(fd, elf, code);
	struct search search = { job->pattern, elf, code, matches, map };
	GHashTableIter each;
	struct match *match;
	GElf_Shdr header;

	read_tables(&search, elf);
	/* What a file exports by a plain name is what is meant, and its debug file may be large. */
	if (!elf_file_section(elf, ".symtab", &header) &&
	    !(g_hash_table_size(matches) && wildcard_is_plain(job->pattern)))
		read_stripped_symbols(&search, socket, job);

	for (g_hash_table_iter_init(&each, matches); g_hash_table_iter_next(&each, NULL, (void **)&match);) {
		site_list_add(list,
			      (struct site_row){ .kind = is_cold(match->symbol) ? ROW_PART : ROW_SITE,
						 .offset = match->offset },
			      (const char *[]){ NULL, match->name, match->symbol, NULL });
		if (fd >= 0 && !is_cold(match->symbol))
			site_exits_list(list, g_hash_table_size(matches) > MAX_DECODED ? NULL : map,
					address_of(code, match->offset));
	}
}
