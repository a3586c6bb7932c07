// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/indexer/site_usdts.h"

#include <string.h>

#include "daemon/probes/wildcard.h"

#define NOTE_TYPE  3
#define NOTE_OWNER "stapsdt"

/* A note holds these as words, and then the provider, the name and the arguments. */
enum {
	WORD_ADDRESS,
	WORD_BASE,
	WORD_SEMAPHORE,
	WORDS
};

struct place {
	Elf *elf;
	guint64 address;
};

/* 0 if the address has no bytes in the file. */
static guint64 offset_of(Elf *elf, guint64 address, guint flag)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_flags & flag && address - segment.p_vaddr < segment.p_filesz)
			return address - segment.p_vaddr + segment.p_offset;
	return 0;
}

static guint64 find_variable(Elf *elf, const char *name)
{
	GElf_Shdr header;
	Elf_Data *entries = elf_getdata(
		elf_file_section(elf, ".symtab", &header) ?: elf_file_section(elf, ".dynsym", &header), NULL);
	GElf_Sym entry;

	for (int i = 0; gelf_getsym(entries, i, &entry); i++)
		if (entry.st_shndx != SHN_UNDEF && !g_strcmp0(elf_strptr(elf, header.sh_link, entry.st_name), name))
			return entry.st_value;
	return 0;
}

static gint64 fetch_number(const GMatchInfo *match, int group)
{
	g_autofree char *text = g_match_info_fetch(match, group);

	return text ? g_ascii_strtoll(text, NULL, 10) : 0;
}

/* A variable whose symbol is gone stays as it is, and is refused if a script uses it. */
static gboolean replace_variable(const GMatchInfo *match, GString *result, void *data)
{
	const struct place *place = data;
	g_autofree char *whole = g_match_info_fetch(match, 0), *name = g_match_info_fetch(match, 2);
	guint64 address = find_variable(place->elf, name);

	if (address)
		g_string_append_printf(
			result, "@%" G_GINT64_FORMAT "(%%rip)",
			(gint64)(address + fetch_number(match, 1) + fetch_number(match, 3) - place->address));
	else
		g_string_append(result, whole);
	return FALSE;
}

/* Gives each variable that is named in @arguments as its distance from the probed instruction. */
static char *place_variables(const char *arguments, struct place place)
{
	g_autoptr(GRegex) variable = NULL;

	if (!strstr(arguments, "(%rip)"))
		return g_strdup(arguments);
	variable = g_regex_new("@(?:(-?\\d+)\\+)?([A-Za-z_][\\w.$]*)([-+]\\d+)?\\(%rip\\)", G_REGEX_RAW, 0, NULL);
	return g_regex_replace_eval(variable, arguments, -1, 0, 0, replace_variable, &place, NULL);
}

static void add_note(GByteArray *list, Elf *elf, const char *pattern, const char *note, gsize size)
{
	gsize word_bytes = gelf_getclass(elf) == ELFCLASS64 ? 8 : 4;
	/* Each of the three strings has an end, whatever the note holds. */
	g_autofree char *copy = memcpy(g_malloc0(size + WORDS * word_bytes + 3), note, size);
	const char *provider = copy + WORDS * word_bytes, *name = provider + strlen(provider) + 1;
	g_autofree char *title = g_strconcat(provider, ":", name, NULL), *arguments = NULL;
	guint64 words[WORDS] = {}, shift = 0;
	struct site_row row = { .kind = ROW_SITE };
	GElf_Shdr base;

	for (guint i = 0; i < WORDS; i++)
		memcpy(&words[i], copy + i * word_bytes, word_bytes);
	/* Tools that move a file's addresses leave its notes alone. */
	if (words[WORD_BASE] && elf_file_section(elf, ".stapsdt.base", &base))
		shift = base.sh_addr - words[WORD_BASE];

	row.offset = offset_of(elf, words[WORD_ADDRESS] + shift, PF_X);
	row.semaphore = words[WORD_SEMAPHORE] ? offset_of(elf, words[WORD_SEMAPHORE] + shift, PF_W) : 0;
	if (!row.offset || !wildcard_match(pattern, title))
		return;
	arguments = place_variables(name + strlen(name) + 1, (struct place){ elf, words[WORD_ADDRESS] + shift });
	site_list_add(list, row, (const char *[]){ provider, name, name, arguments });
}

void site_usdts_list(GByteArray *list, Elf *elf, const char *pattern)
{
	GElf_Shdr header;
	Elf_Data *notes = elf_getdata(elf_file_section(elf, ".note.stapsdt", &header), NULL);
	size_t owner, content;
	GElf_Nhdr note;

	for (size_t at = 0; notes && (at = gelf_getnote(notes, at, &note, &owner, &content));)
		if (note.n_type == NOTE_TYPE && note.n_namesz == sizeof(NOTE_OWNER) &&
		    !memcmp((char *)notes->d_buf + owner, NOTE_OWNER, sizeof(NOTE_OWNER)))
			add_note(list, elf, pattern, (char *)notes->d_buf + content, note.n_descsz);
}
