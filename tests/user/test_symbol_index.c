// SPDX-License-Identifier: GPL-2.0
/* The symbol index and the names in it, under the sanitizers, which the indexer's own process is not. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "daemon/symbolize/catalogue.h"
#include "daemon/symbolize/index.h"
#include "daemon/symbolize/indexer/demangle.h"
#include "daemon/symbolize/indexer/dwarf_lines.h"
#include "lib/short_name.h"

#define CODE_BYTES 400
#define SYMBOLS	   25

struct model {
	struct span symbols[SYMBOLS], lines[SYMBOLS];
};

static struct span any_span(GRand *dice)
{
	guint32 start = g_rand_int_range(dice, 0, CODE_BYTES - 40);

	return (struct span){ start, start + g_rand_int_range(dice, 0, 40) };
}

static GBytes *write_index(GRand *dice, struct model *model)
{
	g_autoptr(IndexWriter) writer = index_writer_create();
	guint32 file = index_writer_add_string(writer, "file");

	for (guint i = 0; i < SYMBOLS; i++) {
		g_autofree char *name = g_strdup_printf("%u", i);

		model->symbols[i] = any_span(dice);
		model->lines[i] = any_span(dice);
		index_writer_add_symbol(writer, model->symbols[i], name, i);
		index_writer_add_line(writer, model->lines[i], file, i + 1);
	}
	return index_writer_finish(writer);
}

static gboolean covers(struct span span, guint32 offset)
{
	return offset >= span.start && offset < span.end;
}

static void lookups_agree_with_a_plain_search(void **state G_GNUC_UNUSED)
{
	g_autoptr(GRand) dice = g_rand_new_with_seed(4);
	struct symbol_frame frames[INDEX_MAX_FRAMES];
	struct model model;

	for (int round = 0; round < 50; round++) {
		g_autoptr(GBytes) bytes = write_index(dice, &model);
		g_autoptr(SymbolIndex) index = symbol_index_from_bytes(bytes);

		for (guint32 offset = 0; offset < CODE_BYTES; offset++) {
			struct symbol_extent extent = symbol_index_extent(index, offset);
			int symbol = -1, line = 0;

			for (int i = 0; i < SYMBOLS; i++) {
				if (covers(model.symbols[i], offset) &&
				    (symbol < 0 || model.symbols[i].start >= model.symbols[symbol].start))
					symbol = i;
				if (!line && covers(model.lines[i], offset))
					line = i + 1;
			}
			assert_int_equal(symbol_index_find(index, offset, frames), symbol >= 0);
			assert_int_equal(extent.start <= offset && offset < extent.end, symbol >= 0);
			assert_true(symbol < 0 ||
				    (strtol(frames->name, NULL, 10) == symbol && (int)frames->line == line));
			assert_int_equal(symbol_index_find(index, offset + (G_GUINT64_CONSTANT(1) << 32), frames), 0);
		}
	}
}

static void damaged_index_does_no_harm(void **state G_GNUC_UNUSED)
{
	g_autoptr(GRand) dice = g_rand_new_with_seed(5);
	struct symbol_frame frames[INDEX_MAX_FRAMES];
	struct model model;
	g_autoptr(GBytes) sound = write_index(dice, &model);
	int size = (int)g_bytes_get_size(sound), accepted = 0;

	for (int round = 0; round < 500; round++) {
		guint8 *data = g_memdup2(g_bytes_get_data(sound, NULL), size);
		g_autoptr(GBytes) bytes = g_bytes_new_take(data, size);
		g_autoptr(SymbolIndex) index = NULL;

		for (int i = 0; i < 20; i++)
			data[g_rand_int_range(dice, 0, size)] = g_rand_int(dice);
		index = symbol_index_from_bytes(bytes);
		accepted += index != NULL;
		for (guint32 offset = 0; index && offset < CODE_BYTES; offset++)
			for (guint i = symbol_index_find(index, offset, frames); i-- > 0;)
				assert_true(strlen(frames[i].name) + strlen(frames[i].file) < 2 * (gsize)size);
	}
	assert_in_range(accepted, 100, 499);
}

static void later_alias_counts_only_if_it_has_the_same_name(void **state G_GNUC_UNUSED)
{
	static const char *const symbols[] = { "_ZN1AC1Ev", "_ZN1AC2Ev", "_ZN1BC2Ev" };
	g_autoptr(IndexWriter) writer = index_writer_create();
	struct symbol_frame frames[INDEX_MAX_FRAMES];
	g_autoptr(SymbolIndex) index = NULL;
	g_autoptr(GBytes) bytes = NULL;

	for (gsize i = 0; i < G_N_ELEMENTS(symbols); i++)
		index_writer_add_symbol(writer, (struct span){ 1, 9 }, symbols[i], 0);
	bytes = index_writer_finish(writer);
	index = symbol_index_from_bytes(bytes);
	assert_int_equal(symbol_index_find(index, 1, frames), 1);
	assert_string_equal(frames->linkage_name, "_ZN1AC2Ev");
}

static void note_line(void *text, struct span span, guint64 file, guint32 number)
{
	assert_true(span.start <= span.end && span.end <= 0x100);
	g_string_append_printf(text, "%x-%x %" G_GUINT64_FORMAT ":%u;", span.start, span.end, file, number);
}

static void line_programs_sound_and_damaged(void **state G_GNUC_UNUSED)
{
	/* clang-format off */
	static const guint8 sound[] = {
		57, 0, 0, 0, 4, 0, 20, 0, 0, 0,	       /* lengths and the version */
		1, 1, 1, 0xfb, 14, 13, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1, 0, 0,
		0, 5, 2, 0, 0, 0, 0, 1, 2, 0x30, 1, 2, 9, 0, 1, 1, /* discarded, and reaching into the code */
		0, 5, 2, 0x20, 0, 0, 0, 20, 4, 2, 75, 8, 0, 1, 1,
	};
	/* clang-format on */
	const GElf_Phdr segment = { .p_vaddr = 0x20, .p_offset = 0x80, .p_memsz = 0x80 };
	g_autoptr(GArray) code = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(segment)), &segment, 1);
	g_autoptr(GRand) dice = g_rand_new_with_seed(6);
	g_autoptr(GString) text = g_string_new(NULL);

	assert_true(dwarf_lines_read(&(Elf_Data){ .d_buf = (void *)sound, .d_size = sizeof(sound) }, 0, code, note_line,
				     text));
	assert_string_equal(text->str, "80-84 1:3;84-95 2:4;");

	for (int round = 0; round < 20000; round++) {
		g_autofree guint8 *data = g_memdup2(sound, sizeof(sound));

		for (int i = 0; i < 3; i++)
			data[g_rand_int_range(dice, 0, sizeof(sound))] =
				g_rand_int(dice) >> g_rand_int_range(dice, 24, 32);
		dwarf_lines_read(&(Elf_Data){ .d_buf = data, .d_size = sizeof(sound) }, 0, code, note_line, text);
	}
}

static void symbols_become_full_and_short_names(void **state G_GNUC_UNUSED)
{
	static const struct {
		const char *symbol, *name, *brief;
	} cases[] = {
		{ "_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector<int, std::allocator<int> >::push_back(int const&)",
		  "std::vector::push_back" },
		{ "_ZNK1AIiEclEi.isra.0.cold", "A<int>::operator()(int) const", "A::operator()" },
		{ "_ZlsIiEvR1AT_", "operator<< <int>(A&, int)", "operator<<" },
		{ "_ZN1AptEv", "A::operator->()", "A::operator->" },
		{ "_ZZ4mainENKUliE_clEi", "main::{lambda(int)#1}::operator()(int) const",
		  "main::{lambda#1}::operator()" },
		{ "_Z1fB5cxx11v", "f[abi:cxx11]()", "f" },
		{ "_ZN12_GLOBAL__N_11fEv", "(anonymous namespace)::f()", "(anonymous namespace)::f" },
		{ "_ZN4core3ptr13drop_in_place17h0123456789abcdefE.llvm.77", "core::ptr::drop_in_place", NULL },
		{ "_ZN1a24X$LT$b..cold..C$C$u8$GT$17h0123456789abcdefE", "a::X<b::cold::C,u8>", NULL },
		{ "_RNvCs1234_3app4work", "app::work", NULL },
		{ "f.part.3", "f", NULL },
		{ "f.colder", "f.colder", NULL },
		{ "_Zbroken", "_Zbroken", NULL },
	};

	for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *whole = demangle_part(cases[i].symbol) ?: g_strdup(cases[i].symbol);
		g_autofree char *name = demangle(whole) ?: g_strdup(whole);
		g_autofree char *brief = short_name(name, cases[i].symbol);

		assert_string_equal(name, cases[i].name);
		assert_string_equal(brief, cases[i].brief ?: name);
	}
}

static void names_of_other_languages_are_not_shortened(void **state G_GNUC_UNUSED)
{
	static const char *const names[] = {
		"<module>",	    "f.<locals>.g",	 "Foo.<init>", "main.(*T).run[...]",
		"JS:*f /a<b>.js:1", "void Foo.bar(int)", "a<b"
	};

	for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
		g_autofree char *brief = short_name(names[i], "");

		assert_string_equal(brief, names[i]);
	}
}

/* Each parameter doubles the one before it. */
static void short_symbol_cannot_stand_for_gigabytes(void **state G_GNUC_UNUSED)
{
	g_autoptr(GString) symbol = g_string_new("_Z1f1A1BIS_S_E");
	g_autofree char *name = NULL;

	for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *digit; digit++)
		g_string_append_printf(symbol, "S0_IS%c_S%c_E", *digit, *digit);
	name = demangle(symbol->str);
	assert_in_range(strlen(name), 16000, 17000);
}

static void catalogue_refuses_too_many_files(void **state G_GNUC_UNUSED)
{
	static const char *const folders[] = { "/bin/true", "/bin/false", NULL };
	g_autoptr(Catalogue) catalogue = catalogue_create(folders, 2, NULL);
	g_autoptr(GError) error = NULL;

	assert_string_equal(catalogue_find(catalogue, "false", 0), "/bin/false");
	assert_null(catalogue_create(folders, 1, &error));
	assert_non_null(strstr(error->message, "over 1 files"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lookups_agree_with_a_plain_search),
		cmocka_unit_test(damaged_index_does_no_harm),
		cmocka_unit_test(later_alias_counts_only_if_it_has_the_same_name),
		cmocka_unit_test(line_programs_sound_and_damaged),
		cmocka_unit_test(symbols_become_full_and_short_names),
		cmocka_unit_test(names_of_other_languages_are_not_shortened),
		cmocka_unit_test(short_symbol_cannot_stand_for_gigabytes),
		cmocka_unit_test(catalogue_refuses_too_many_files),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
