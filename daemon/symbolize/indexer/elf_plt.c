// SPDX-License-Identifier: GPL-2.0
/* Linkers order their stubs as they like, so each is decoded: its slot in the GOT leads to a relocation, and a name. */
#include "daemon/symbolize/indexer/elf_plt.h"

#include <string.h>

#include "daemon/symbolize/indexer/demangle.h"
#include "daemon/symbolize/indexer/elf_symbols.h"

#define STEP_BYTES 8

#define ARM64_BTI_C	   0xd503245f
#define ARM64_ADRP_X16	   0x90000010
#define ARM64_ADRP_MASK	   0x9f00001f
#define ARM64_LDR_X17_X16  0xf9400211
#define ARM64_LDR_MASK	   0xffc003ff
#define ARM64_LONGEST_STUB 24
#define X86_LONGEST_STUB   16

struct plt {
	Elf *elf;
	GElf_Half machine;
	guint64 got; /* what %ebx holds in 32-bit x86 code */
	GElf_Shdr tables[2];
	GHashTable *slots;     /* address in the GOT -> name */
	GHashTable *addresses; /* the same -> address, or NULL if that is not wanted */
};

struct stub {
	guint64 address;
	gsize size;
	const char *target;
};

struct stubs {
	GArray *all;
	guint named;
};

/* By the address of their resolvers. */
static GHashTable *read_indirect_functions(Elf *elf)
{
	g_autoptr(GHashTable) ranks = g_hash_table_new(NULL, NULL);
	GHashTable *names = g_hash_table_new(NULL, NULL);
	GElf_Shdr header;
	Elf_Scn *table = elf_file_section(elf, ".symtab", &header) ?: elf_file_section(elf, ".dynsym", &header);
	Elf_Data *entries = elf_getdata(table, NULL);
	GElf_Sym entry;

	for (int i = 0; gelf_getsym(entries, i, &entry); i++) {
		char *name = elf_strptr(elf, header.sh_link, entry.st_name);
		void *resolver = GSIZE_TO_POINTER(entry.st_value);

		if (GELF_ST_TYPE(entry.st_info) != STT_GNU_IFUNC || !name ||
		    elf_symbols_rank(&entry, name) < GPOINTER_TO_UINT(g_hash_table_lookup(ranks, resolver)))
			continue;
		g_hash_table_insert(ranks, resolver, GUINT_TO_POINTER(elf_symbols_rank(&entry, name)));
		g_hash_table_insert(names, resolver, name);
	}
	return names;
}

/* What a slot holds in the file, if it is in this section. */
static guint32 first_content(Elf *elf, const char *section, guint64 slot)
{
	GElf_Shdr header;
	const Elf_Data *got = elf_getdata(elf_file_section(elf, section, &header), NULL);
	guint32 content = 0;

	if (got && got->d_buf && got->d_size >= sizeof(content) &&
	    slot - header.sh_addr <= got->d_size - sizeof(content))
		memcpy(&content, (const char *)got->d_buf + (slot - header.sh_addr), sizeof(content));
	return content;
}

/* 32-bit x86 keeps the addend in the slot. */
static gboolean read_relocation(Elf *elf, Elf_Data *data, int index, GElf_Rela *relocation)
{
	GElf_Rel plain;

	if (gelf_getrela(data, index, relocation))
		return TRUE;
	if (!gelf_getrel(data, index, &plain))
		return FALSE;
	*relocation = (GElf_Rela){ plain.r_offset, plain.r_info, 0 };
	if (GELF_R_TYPE(plain.r_info) == R_386_IRELATIVE)
		relocation->r_addend =
			first_content(elf, ".got.plt", plain.r_offset) ?: first_content(elf, ".got", plain.r_offset);
	return TRUE;
}

/* A slot elsewhere is a variable, which the program may change. */
static gboolean is_in_got(const struct plt *plt, guint64 slot)
{
	return slot - plt->tables[0].sh_addr < plt->tables[0].sh_size ||
	       slot - plt->tables[1].sh_addr < plt->tables[1].sh_size;
}

static void read_slots(struct plt *plt, Elf_Scn *section, const GElf_Shdr *header, GHashTable *indirect)
{
	Elf_Scn *table = elf_getscn(plt->elf, header->sh_link);
	Elf_Data *relocations = elf_getdata(section, NULL), *symbols = elf_getdata(table, NULL);
	GElf_Shdr table_header = {};
	GElf_Rela relocation;
	GElf_Sym symbol;

	gelf_getshdr(table, &table_header);
	for (int i = 0; read_relocation(plt->elf, relocations, i, &relocation); i++) {
		int index = (int)GELF_R_SYM(relocation.r_info);
		char *name = index && gelf_getsym(symbols, index, &symbol)
				     ? elf_strptr(plt->elf, table_header.sh_link, symbol.st_name)
				     : g_hash_table_lookup(indirect, GSIZE_TO_POINTER(relocation.r_addend));

		if (plt->addresses && !is_in_got(plt, relocation.r_offset))
			continue;
		if (name && *name)
			g_hash_table_insert(plt->slots, GSIZE_TO_POINTER(relocation.r_offset), name);
		else if (plt->addresses && plt->machine == EM_X86_64 && relocation.r_info == R_X86_64_RELATIVE)
			g_hash_table_insert(plt->addresses, GSIZE_TO_POINTER(relocation.r_offset),
					    GSIZE_TO_POINTER(relocation.r_addend));
	}
}

static guint64 x86_slot(const struct plt *plt, const guint8 *stub, guint64 address)
{
	gsize at = 0;
	gint32 operand;

	if (!memcmp(stub, "\xf3\x0f\x1e", 3)) /* endbr */
		at += 4;
	if (!memcmp(stub + at, "\x41\xbb", 2)) /* mold: mov $index, %r11d */
		at += 6;
	else if (stub[at] == 0xb9) /* mold: mov $index, %ecx */
		at += 5;
	if (stub[at] == 0xf2) /* bnd */
		at++;

	memcpy(&operand, stub + at + 2, sizeof(operand));
	if (!memcmp(stub + at, "\xff\x25", 2)) /* jmp *operand(%rip), or jmp *operand */
		return plt->machine == EM_X86_64 ? address + at + 6 + operand : (guint32)operand;
	return !memcmp(stub + at, "\xff\xa3", 2) ? plt->got + operand : 0; /* jmp *operand(%ebx) */
}

static guint64 arm64_slot(const guint8 *stub, guint64 address)
{
	guint32 words[3], adrp, load;
	gsize first;
	gint64 pages;

	memcpy(words, stub, sizeof(words));
	first = words[0] == ARM64_BTI_C;
	adrp = words[first];
	load = words[first + 1];
	if ((adrp & ARM64_ADRP_MASK) != ARM64_ADRP_X16 || (load & ARM64_LDR_MASK) != ARM64_LDR_X17_X16)
		return 0;

	pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
	pages -= (pages & 1 << 20) * 2;
	return ((address + 4 * first) & ~(guint64)0xfff) + pages * 4096 + (load >> 10 & 0xfff) * 8;
}

/* A stub reaches to the start of the next, which then wins, but no further than the longest kind of stub. */
static void find_stubs_in(struct stubs *found, const struct plt *plt, const Elf_Data *data, guint64 address)
{
	gsize longest = plt->machine == EM_AARCH64 ? ARM64_LONGEST_STUB : X86_LONGEST_STUB;

	for (gsize at = 0; at < data->d_size; at += STEP_BYTES) {
		struct stub stub = { address + at, MIN(longest, data->d_size - at), NULL };
		guint8 bytes[2 * X86_LONGEST_STUB] = {};
		guint64 slot;

		memcpy(bytes, (const guint8 *)data->d_buf + at, stub.size);
		slot = plt->machine == EM_AARCH64 ? arm64_slot(bytes, stub.address)
						  : x86_slot(plt, bytes, stub.address);
		if (!slot)
			continue;
		stub.target = g_hash_table_lookup(plt->slots, GSIZE_TO_POINTER(slot));
		found->named += stub.target != NULL;
		g_array_append_val(found->all, stub);
	}
}

/* Taking %ebx to point at the section @got. */
static struct stubs find_stubs(struct plt *plt, const char *got)
{
	static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	struct stubs found = { g_array_new(FALSE, FALSE, sizeof(struct stub)), 0 };
	GElf_Shdr header;

	plt->got = elf_file_section(plt->elf, got, &header) ? header.sh_addr : 0;
	for (gsize i = 0; i < G_N_ELEMENTS(sections); i++) {
		const Elf_Data *data = elf_getdata(elf_file_section(plt->elf, sections[i], &header), NULL);

		if (data && data->d_buf)
			find_stubs_in(&found, plt, data, header.sh_addr);
	}
	return found;
}

/* One without a name still ends the one before it. */
static void add_stub(IndexWriter *writer, const GArray *code, const struct stub *stub)
{
	g_autofree char *symbol = stub->target ? g_strndup(stub->target, strcspn(stub->target, "@")) : NULL;
	g_autofree char *readable = symbol ? demangle(symbol) : NULL;
	g_autofree char *name = symbol ? g_strconcat(readable ?: symbol, "@plt", NULL) : NULL;

	index_writer_add_symbol(writer, elf_file_span(code, stub->address, stub->address + stub->size), name,
				G_MAXUINT16);
}

/* Fills in @plt's tables, and returns an array of struct stub. */
static GArray *read_stubs(struct plt *plt)
{
	g_autoptr(GHashTable) indirect = read_indirect_functions(plt->elf);
	struct stubs usual, other;
	GElf_Ehdr file;
	GElf_Shdr header;

	plt->machine = gelf_getehdr(plt->elf, &file) ? file.e_machine : EM_NONE;
	if (plt->machine != EM_X86_64 && plt->machine != EM_386 && plt->machine != EM_AARCH64)
		return g_array_new(FALSE, FALSE, sizeof(struct stub));

	for (Elf_Scn *section = NULL; (section = elf_nextscn(plt->elf, section)) && gelf_getshdr(section, &header);)
		if ((header.sh_type == SHT_RELA || header.sh_type == SHT_REL) && header.sh_flags & SHF_ALLOC)
			read_slots(plt, section, &header, indirect);

	/* Linkers differ in where %ebx points. */
	usual = find_stubs(plt, ".got.plt");
	other = find_stubs(plt, ".got");
	g_array_unref(other.named > usual.named ? usual.all : other.all);
	return other.named > usual.named ? other.all : usual.all;
}

void elf_plt_read(IndexWriter *writer, const GArray *code, Elf *elf)
{
	g_autoptr(GHashTable) slots = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) stubs = read_stubs(&(struct plt){ .elf = elf, .slots = slots });

	for (guint i = 0; i < stubs->len; i++)
		add_stub(writer, code, &g_array_index(stubs, struct stub, i));
}

void elf_plt_targets_init(struct plt_targets *targets, Elf *elf)
{
	struct plt plt = { .elf = elf,
			   .slots = g_hash_table_new(NULL, NULL),
			   .addresses = g_hash_table_new(NULL, NULL) };
	g_autoptr(GArray) stubs = NULL;
	GElf_Shdr header;

	if (elf_file_section(elf, ".got", &header))
		plt.tables[0] = header;
	if (elf_file_section(elf, ".got.plt", &header))
		plt.tables[1] = header;
	stubs = read_stubs(&plt);

	*targets = (struct plt_targets){ g_hash_table_new(NULL, NULL), plt.slots, plt.addresses };
	for (guint i = 0; i < stubs->len; i++) {
		const struct stub *stub = &g_array_index(stubs, struct stub, i);

		g_hash_table_insert(targets->stubs, GSIZE_TO_POINTER(stub->address), (char *)stub->target);
	}
}

void elf_plt_targets_deinit(struct plt_targets *targets)
{
	g_hash_table_unref(targets->stubs);
	g_hash_table_unref(targets->names);
	g_hash_table_unref(targets->addresses);
}
