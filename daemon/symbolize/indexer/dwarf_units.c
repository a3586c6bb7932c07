// SPDX-License-Identifier: GPL-2.0
/* Every unit is walked once, so nothing here needs .debug_aranges or libdw's lookups by address. */
#include "daemon/symbolize/indexer/dwarf_units.h"

#include <dwarf.h>
#include <string.h>

#include "daemon/symbolize/indexer/dwarf_lines.h"

#define MAX_NESTING 1000

/* A scope whose name waits until the whole unit has been seen. */
struct unnamed {
	Dwarf_Die die;
	guint32 scope;
};

struct unit {
	IndexWriter *writer;
	const GArray *code;
	gboolean damaged;

	const char *folder;
	Dwarf_Files *files;
	size_t file_count;
	GHashTable *file_names; /* libdw's pointer to a path -> string in the index */

	gboolean has_namespaces;
	GHashTable *prefixes; /* of functions without linkage names: a DIE's address -> "outer::inner::" */
	GStringChunk *prefix_texts;
	GArray *unnamed;
};

/* Where in the tree of DIEs a walk is. */
struct position {
	guint32 scope;
	guint nesting;
	const char *prefix;
};

static const char *text_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned int name, Dwarf_Word otherwise)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) ? otherwise : number;
}

/* A copy of a function, inlined or not, leaves this to the original. */
static guint32 start_line_of(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_line, &attribute), &number) ? 0 : number;
}

static guint32 add_file(struct unit *unit, guint64 number)
{
	const char *path = number < unit->file_count ? dwarf_filesrc(unit->files, number, NULL, NULL) : NULL;
	guint32 string = GPOINTER_TO_UINT(g_hash_table_lookup(unit->file_names, path));
	g_autofree char *whole = NULL;

	if (string || !path)
		return string;

	/* libdw has already put the unit's folder before the files that lie in it. */
	if (*path != '/' && unit->folder &&
	    !(g_str_has_prefix(path, unit->folder) && path[strlen(unit->folder)] == '/'))
		whole = g_build_filename(unit->folder, path, NULL);
	string = index_writer_add_string(unit->writer, whole ?: path);
	g_hash_table_insert(unit->file_names, (void *)path, GUINT_TO_POINTER(string));
	return string;
}

static GArray *spans_of(const struct unit *unit, Dwarf_Die *die)
{
	GArray *spans = g_array_new(FALSE, FALSE, sizeof(struct span));
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		struct span span = elf_file_span(unit->code, start, end);

		if (span.end)
			g_array_append_val(spans, span);
	}
	return spans;
}

static void add_line(void *data, struct span span, guint64 file, guint32 number)
{
	struct unit *unit = data;

	index_writer_add_line(unit->writer, span, add_file(unit, file), number);
}

static void add_lines(struct unit *unit, Dwarf_Die *root)
{
	GElf_Shdr header;
	Elf *elf = dwarf_getelf(dwarf_cu_getdwarf(root->cu));
	Elf_Scn *section =
		elf_file_section(elf, ".debug_line", &header) ?: elf_file_section(elf, ".zdebug_line", &header);

	if (!dwarf_hasattr(root, DW_AT_stmt_list))
		return;
	if (dwarf_getsrcfiles(root, &unit->files, &unit->file_count) ||
	    !dwarf_lines_read(elf_getdata(section, NULL), number_of(root, DW_AT_stmt_list, G_MAXUINT64), unit->code,
			      add_line, unit))
		unit->damaged = TRUE;
}

/* Returns 0 if the function has no code. */
static guint32 add_scope(struct unit *unit, Dwarf_Die *die, guint32 caller, guint nesting)
{
	g_autoptr(GArray) spans = NULL;
	struct index_scope scope = { .caller = caller };
	struct unnamed unnamed = { .die = *die };

	if (!dwarf_hasattr(die, DW_AT_low_pc) && !dwarf_hasattr(die, DW_AT_ranges))
		return 0;
	spans = spans_of(unit, die);
	if (!spans->len)
		return 0;

	scope.start_line = start_line_of(die);
	if (caller) {
		scope.call_file = add_file(unit, number_of(die, DW_AT_call_file, G_MAXUINT64));
		scope.call_line = number_of(die, DW_AT_call_line, 0);
	}
	unnamed.scope = index_writer_add_scope(unit->writer, scope);
	g_array_append_val(unit->unnamed, unnamed);
	for (guint i = 0; i < spans->len; i++)
		index_writer_add_range(unit->writer, g_array_index(spans, struct span, i), unnamed.scope, nesting);
	return unnamed.scope;
}

static const char *extend_prefix(struct unit *unit, const char *prefix, Dwarf_Die *die)
{
	const char *name = dwarf_diename(die) ?: dwarf_tag(die) == DW_TAG_namespace ? "(anonymous namespace)" : NULL;
	g_autofree char *longer = name ? g_strconcat(prefix, name, "::", NULL) : NULL;

	return longer ? g_string_chunk_insert(unit->prefix_texts, longer) : prefix;
}

/* Moves @position into @die. FALSE if no function can be in there. */
static gboolean enter(struct unit *unit, Dwarf_Die *die, struct position *position)
{
	switch (dwarf_tag(die)) {
	case DW_TAG_subprogram:
		if (*position->prefix && !dwarf_hasattr(die, DW_AT_linkage_name))
			g_hash_table_insert(unit->prefixes, die->addr, (void *)position->prefix);
		position->scope = add_scope(unit, die, 0, position->nesting);
		return !dwarf_hasattr(die, DW_AT_declaration);
	case DW_TAG_inlined_subroutine:
		/* Without a caller, it is part of a function that the linker discarded. */
		if (position->scope)
			position->scope = add_scope(unit, die, position->scope, position->nesting);
		return position->scope != 0;
	case DW_TAG_namespace:
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type:
		if (unit->has_namespaces && dwarf_haschildren(die) > 0)
			position->prefix = extend_prefix(unit, position->prefix, die);
		return unit->has_namespaces;
	case DW_TAG_lexical_block:
	case DW_TAG_try_block:
	case DW_TAG_catch_block:
	case DW_TAG_module:
		return TRUE;
	default:
		return FALSE;
	}
}

static void walk_children(struct unit *unit, Dwarf_Die *parent, struct position position)
{
	Dwarf_Die die;
	int status = ++position.nesting > MAX_NESTING ? -1 : dwarf_child(parent, &die);

	for (; !status; status = dwarf_siblingof(&die, &die)) {
		struct position inside = position;

		if (enter(unit, &die, &inside))
			walk_children(unit, &die, inside);
	}
	unit->damaged |= status < 0;
}

/* That of the declaration, to which an inlined call leads in up to three steps. */
static const char *prefix_of(const struct unit *unit, Dwarf_Die die)
{
	const char *prefix = NULL;
	Dwarf_Attribute link;

	for (int step = 0; step < 4; step++) {
		prefix = g_hash_table_lookup(unit->prefixes, die.addr) ?: prefix;
		if (!dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &link)
					       ?: dwarf_attr(&die, DW_AT_specification, &link),
				       &die))
			break;
	}
	return prefix;
}

static void name_scope(const struct unit *unit, struct unnamed *unnamed)
{
	Dwarf_Die *die = &unnamed->die;
	const char *linkage_name = text_of(die, DW_AT_linkage_name) ?: text_of(die, DW_AT_MIPS_linkage_name);
	const char *name = text_of(die, DW_AT_name);
	const char *prefix = name && !linkage_name && unit->has_namespaces ? prefix_of(unit, *die) : NULL;
	g_autofree char *qualified = prefix ? g_strconcat(prefix, name, NULL) : NULL;

	index_writer_name_scope(unit->writer, unnamed->scope, linkage_name, qualified ?: name);
}

/* @root has the lines, and @tree the functions. They differ where the tree is in a .dwo file. */
static gboolean read_unit(IndexWriter *writer, const GArray *code, Dwarf_Die *root, Dwarf_Die *tree)
{
	g_autoptr(GHashTable) file_names = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) prefixes = g_hash_table_new(NULL, NULL);
	g_autoptr(GStringChunk) prefix_texts = g_string_chunk_new(4096);
	g_autoptr(GArray) unnamed = g_array_new(FALSE, FALSE, sizeof(struct unnamed));
	int language = dwarf_srclang(tree);
	struct unit unit = {
		.writer = writer,
		.code = code,
		.folder = text_of(root, DW_AT_comp_dir),
		.file_names = file_names,
		.has_namespaces = language != DW_LANG_C89 && language != DW_LANG_C && language != DW_LANG_C99 &&
				  language != DW_LANG_C11 && language != DW_LANG_Go,
		.prefixes = prefixes,
		.prefix_texts = prefix_texts,
		.unnamed = unnamed,
	};

	add_lines(&unit, root);
	walk_children(&unit, tree, (struct position){ .prefix = "" });
	for (guint i = 0; i < unnamed->len; i++)
		name_scope(&unit, &g_array_index(unnamed, struct unnamed, i));
	return !unit.damaged;
}

gboolean dwarf_units_read(IndexWriter *writer, const GArray *code, Dwarf *dwarf)
{
	gboolean sound = TRUE, whole = TRUE;
	Dwarf_CU *unit = NULL;
	Dwarf_Die root, split;
	uint8_t type;
	int status;

	while (!(status = dwarf_get_units(dwarf, unit, &unit, NULL, &type, &root, &split))) {
		if (type == DW_UT_skeleton && !split.addr) {
			index_writer_complain(writer, "%s is missing or from another build, so inlined frames are left out",
					      text_of(&root, DW_AT_dwo_name) ?:
						      text_of(&root, DW_AT_GNU_dwo_name) ?: "a .dwo file");
			whole = FALSE;
		}
		if (type == DW_UT_compile || type == DW_UT_skeleton)
			sound &= read_unit(writer, code, &root, type == DW_UT_skeleton && split.addr ? &split : &root);
		else
			sound &= root.addr != NULL;
	}

	if (sound && status > 0)
		return whole;
	index_writer_complain(writer,
			      "its DWARF is damaged or new to libdw, so lines and inlined frames may be missing");
	return FALSE;
}
