// SPDX-License-Identifier: GPL-2.0
#include "daemon/symbolize/indexer/site_list.h"

#include <string.h>

#include "daemon/symbolize/indexer/site_functions.h"
#include "daemon/symbolize/indexer/site_usdts.h"

void site_list_add(GByteArray *list, struct site_row row, const char *const texts[static SITE_TEXTS])
{
	g_byte_array_append(list, (const guint8 *)&row, sizeof(row));
	for (guint i = 0; i < SITE_TEXTS; i++)
		g_byte_array_append(list, (const guint8 *)(texts[i] ?: ""), strlen(texts[i] ?: "") + 1);
}

static void list_needed(GByteArray *list, Elf *elf)
{
	GElf_Shdr header;
	Elf_Data *entries = elf_getdata(elf_file_section(elf, ".dynamic", &header), NULL);
	const char *texts[SITE_TEXTS] = {};
	GElf_Dyn entry;

	for (int i = 0; gelf_getdyn(entries, i, &entry); i++)
		if (entry.d_tag == DT_RUNPATH || (entry.d_tag == DT_RPATH && !texts[TEXT_GROUP]))
			texts[TEXT_GROUP] = elf_strptr(elf, header.sh_link, entry.d_un.d_val);
	for (int i = 0; gelf_getdyn(entries, i, &entry); i++)
		if (entry.d_tag == DT_NEEDED && (texts[TEXT_NAME] = elf_strptr(elf, header.sh_link, entry.d_un.d_val)))
			site_list_add(list, (struct site_row){ .kind = ROW_NEEDED }, texts);
}

static gboolean is_go(Elf *elf)
{
	GElf_Shdr header;

	return elf_file_section(elf, ".note.go.buildid", &header) || elf_file_section(elf, ".go.buildinfo", &header) ||
	       elf_file_section(elf, ".gopclntab", &header);
}

GBytes *site_list_make(int socket, const struct job *job, Elf *elf, int fd)
{
	GByteArray *list = g_byte_array_new();

	if (is_go(elf))
		site_list_add(list, (struct site_row){ .kind = ROW_GO }, (const char *[SITE_TEXTS]){});
	list_needed(list, elf);
	if (job->kind == JOB_USDTS)
		site_usdts_list(list, elf, job->pattern);
	else
		site_functions_list(list, elf, job->kind == JOB_EXITS && !is_go(elf) ? fd : -1, socket, job);
	return g_byte_array_free_to_bytes(list);
}
