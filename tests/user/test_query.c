// SPDX-License-Identifier: GPL-2.0
/* The query language's invariants, on random conditions and profiles. */
#include <string.h>

#include "lib/error.h"
#include "lib/function_table.h"
#include "lib/merge.h"
#include "lib/quantity.h"
#include "lib/query/selection.h"
#include "lib/summary.h"
#include "tests/user/profiles.h"

#define BATCHES	   3
#define MAX_FRAMES 10
#define START_NS   G_GINT64_CONSTANT(1700000000000000000)

#define CHOOSE(writer, ...) \
	((const char *[]){ __VA_ARGS__ })[pick((writer)->random, G_N_ELEMENTS(((const char *[]){ __VA_ARGS__ })))]

/* One entry, spelt out. Frames go from the leaf. */
struct sample {
	const Profile *profile;
	guint32 label_set;
	gint64 offset_ns;
	guint depth;
	const struct location *locations[MAX_FRAMES];
	const struct line *lines[MAX_FRAMES];
};

/* Writes a random condition, and works out in the plainest way whether one sample meets it. */
struct writer {
	GRand *random;
	GString *text;
	const struct sample *sample;
};

static void say(struct writer *writer, const char *text)
{
	g_string_append_printf(writer->text, "%s ", text);
}

static gboolean compare_numbers(const char *sign, gint64 left, gint64 right)
{
	if (*sign == '!')
		return left != right;
	return strchr(sign, left < right ? '<' : left > right ? '>' : '=') != NULL;
}

/* A bit for each frame that meets it. */
static guint32 write_frame_test(struct writer *writer, gboolean may_negate)
{
	const struct sample *sample = writer->sample;
	const char *sign = CHOOSE(writer, "==", "<", "<=", ">", ">=");
	guint32 choice = pick(writer->random, 6), number = pick(writer->random, 3), frames = 0;
	g_autofree char *name = g_strdup_printf("f %u", number), *path = g_strdup_printf("/bin/b%u", number);
	g_auto(GStrv) texts = g_new0(char *, 7);
	gboolean is_negated = may_negate && !pick(writer->random, 4);

	texts[0] = g_strdup_printf("function == '%s'", name);
	texts[1] = g_strdup_printf("function =~ \"[0-%u]$\"", number);
	texts[2] = g_strdup("file in (file0, nowhere)");
	texts[3] = g_strdup_printf("line %s %u", sign, number);
	texts[4] = g_strdup_printf("binary = b%u", number);
	texts[5] = g_strdup("kind == kernel");
	say(writer, is_negated ? "(not" : "(");
	say(writer, texts[choice]);
	say(writer, ")");

	for (guint i = 0; i < sample->depth; i++) {
		const Profile *profile = sample->profile;
		const struct function *function = profile_function(profile, sample->lines[i]->function);
		const gboolean results[] = {
			g_str_equal(profile_string(profile, function->name), name),
			(guint32)(profile_string(profile, function->name)[2] - '0') <= number,
			g_str_equal(profile_string(profile, function->file), "file0"),
			compare_numbers(sign, sample->lines[i]->number, number),
			g_str_equal(
				profile_string(profile, profile_binary(profile, sample->locations[i]->binary)->path),
				path),
			sample->locations[i]->kind == FRAME_KERNEL,
		};

		frames |= (guint32)(results[choice] != is_negated) << i;
	}
	return frames;
}

static guint32 write_step(struct writer *writer, gboolean at_leaf)
{
	guint32 frames;

	say(writer, at_leaf ? "leaf(" : "frame(");
	frames = write_frame_test(writer, TRUE);
	if (pick(writer->random, 2)) {
		gboolean is_and = pick(writer->random, 2);
		guint32 more;

		say(writer, is_and ? "and" : "or");
		more = write_frame_test(writer, TRUE);
		frames = is_and ? frames & more : frames | more;
	}
	say(writer, ")");
	return at_leaf ? frames & 1 : frames;
}

/* Tries every frame below @caller for the first step. */
static gboolean find_chain(const guint32 *steps, const gboolean *is_direct, guint count, guint caller)
{
	for (guint frame = 0; count && frame < caller; frame++)
		if (steps[0] >> frame & 1 && (!is_direct[0] || frame + 1 == caller) &&
		    find_chain(steps + 1, is_direct + 1, count - 1, frame))
			return TRUE;
	return !count;
}

static gboolean write_chain(struct writer *writer)
{
	guint count = 1 + pick(writer->random, 3);
	gboolean is_direct[3] = { 0 };
	guint32 steps[3] = { 0 };

	for (guint i = 0; i < count; i++) {
		is_direct[i] = i && pick(writer->random, 2);
		if (i)
			say(writer, is_direct[i] ? "calls" : "reaches");
		steps[i] = write_step(writer, i + 1 == count && !pick(writer->random, 3));
	}
	return find_chain(steps, is_direct, count, writer->sample->depth);
}

static const struct label *label_of(const struct sample *sample, const char *key)
{
	return sample->profile ? profile_find_label(sample->profile, sample->label_set,
						    profile_find_string(sample->profile, key))
			       : NULL;
}

static gboolean write_label_test(struct writer *writer)
{
	const char *key = CHOOSE(writer, "pid", "thread", "host"), *sign = CHOOSE(writer, "==", "!=", "<", ">=");
	const struct label *label = label_of(writer->sample, key);
	int number = (int)pick(writer->random, 2);
	g_autofree char *value = g_strdup_printf("%c%d", *key, number);

	if (*key == 'p') {
		g_string_append_printf(writer->text, "pid%s%d ", sign, number);
		return label ? compare_numbers(sign, label->number, number) : *sign == '!';
	}
	g_string_append_printf(writer->text, "%s %s %s ", key, *sign == '!' ? "!~" : "==", value);
	return (label && g_str_equal(profile_string(writer->sample->profile, label->text), value)) != (*sign == '!');
}

/* Bounds fall on the middles of windows, and just beside them. */
static gboolean write_time_test(struct writer *writer)
{
	const char *sign = CHOOSE(writer, "<", "<=", ">", ">=");
	gint64 offset_ns = 1 + pick(writer->random, 4 * BATCHES);

	g_string_append_printf(writer->text, "time %s %" G_GINT64_FORMAT "ns ", sign, offset_ns);
	return compare_numbers(sign, writer->sample->offset_ns, offset_ns);
}

static gboolean write_condition(struct writer *writer, guint depth)
{
	guint32 choice = pick(writer->random, depth ? 9 : 4);
	gboolean left, right;

	switch (choice) {
	case 0:
		return write_label_test(writer);
	case 1:
		return write_time_test(writer);
	case 2:
		return write_frame_test(writer, FALSE) != 0;
	case 3:
		return write_chain(writer);
	case 4:
		say(writer, CHOOSE(writer, "not", "!", "NOT"));
		return !write_condition(writer, depth - 1);
	default:
		say(writer, "(");
		left = write_condition(writer, depth - 1);
		say(writer, choice % 2 ? CHOOSE(writer, "and", "&&", "And") : CHOOSE(writer, "or", "||", "OR"));
		right = write_condition(writer, depth - 1);
		say(writer, ")");
		return choice % 2 ? left && right : left || right;
	}
}

/* A seed gives the same text for every sample. @meets may be NULL. */
static char *random_condition(guint32 seed, const struct sample *sample, gboolean *meets)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	struct writer writer = { random, g_string_new(NULL), sample };
	gboolean result = write_condition(&writer, seed % 4);

	if (meets)
		*meets = result;
	return g_string_free(writer.text, FALSE);
}

static Profile *random_batch(guint32 seed, guint number)
{
	Profile *batch = random_profile(seed * BATCHES + number, 12);

	batch->start_unix_ns = START_NS + 4 * number;
	batch->duration_ns = 4;
	return batch;
}

static Profile *select_from(guint32 seed, const char *where, const char *by)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Selection) selection = selection_create((char *[]){ (char *)where, NULL },
							  by ? (char *[]){ (char *)by, NULL } : NULL, TRUE, &error);
	Profile *sum = profile_create();

	if (!selection)
		fail_msg("%s", error->message);
	for (guint number = 0; number < BATCHES; number++) {
		g_autoptr(Profile) batch = random_batch(seed, number);

		selection_mark(selection, batch);
		profile_merge(sum, batch);
	}
	assert_true(selection_apply(selection, sum, &(struct view){ 0 }, NULL));
	sum->duration_ns = 0;
	return sum;
}

static gboolean meets_plainly(guint32 seed, const Profile *batch, const struct entry *entry)
{
	struct sample sample = { .profile = batch, .label_set = entry->label_set };
	gboolean meets;

	sample.offset_ns = batch->start_unix_ns + 2 - START_NS;
	for (guint32 id = entry->stack; id; id = profile_stack(batch, id)->caller) {
		const struct location *location = profile_location(batch, profile_stack(batch, id)->location);

		for (guint32 line = location->line; line; line = profile_line(batch, line)->caller) {
			sample.locations[sample.depth] = location;
			sample.lines[sample.depth++] = profile_line(batch, line);
		}
	}
	g_free(random_condition(seed, &sample, &meets));
	return meets;
}

static void a_condition_keeps_what_a_plain_evaluator_does(void **state G_GNUC_UNUSED)
{
	guint counts[2] = { 0 };

	for (guint32 seed = 0; seed < 2 * SEEDS; seed++) {
		g_autofree char *where = random_condition(seed, &(struct sample){ 0 }, NULL);
		g_autoptr(Profile) selected = select_from(seed, where, NULL);
		g_autoptr(Profile) expected = profile_create();

		for (guint number = 0; number < BATCHES; number++) {
			g_autoptr(Profile) batch = random_batch(seed, number);

			for (guint i = 0; i < batch->series->len; i++) {
				g_autoptr(GArray) entries = series_take_entries(batch->series->pdata[i]);

				for (guint j = 0; j < entries->len; j++) {
					const struct entry *entry = &g_array_index(entries, struct entry, j);
					gboolean meets = meets_plainly(seed, batch, entry);

					counts[meets]++;
					if (meets)
						series_add_entry(batch->series->pdata[i], *entry);
				}
			}
			profile_merge(expected, batch);
		}
		expected->duration_ns = 0;
		assert_is_sum(selected, &expected, 1);
	}
	assert_true(counts[FALSE] > 1000 && counts[TRUE] > 1000);
}

static void a_condition_and_its_negation_make_the_whole(void **state G_GNUC_UNUSED)
{
	for (guint32 seed = 0; seed < SEEDS; seed++) {
		g_autofree char *where = random_condition(seed, &(struct sample){ 0 }, NULL);
		g_autofree char *opposite = g_strdup_printf("not (%s)", where);
		g_autoptr(Profile) whole = select_from(seed, NULL, NULL);
		g_autoptr(Profile) kept = select_from(seed, where, NULL);
		g_autoptr(Profile) rest = select_from(seed, opposite, NULL);

		assert_is_sum(whole, (Profile *[]){ kept, rest }, 2);
		for (guint i = 0; i < whole->series->len; i++)
			assert_int_equal(summary_of(kept, kept->series->pdata[i]).unfiltered.weight,
					 summary_of(whole, whole->series->pdata[i]).total.weight);
	}
}

static void de_morgans_laws_hold(void **state G_GNUC_UNUSED)
{
	for (guint32 seed = 0; seed < SEEDS; seed++) {
		g_autofree char *a = random_condition(seed, &(struct sample){ 0 }, NULL);
		g_autofree char *b = random_condition(seed + SEEDS + 1, &(struct sample){ 0 }, NULL);
		gboolean is_and = seed / 4 % 2;
		g_autofree char *outside = g_strdup_printf("not (%s %s %s)", a, is_and ? "and" : "or", b);
		g_autofree char *inside = g_strdup_printf("not %s %s not %s", a, is_and ? "or" : "and", b);
		g_autoptr(Profile) left = select_from(seed, outside, NULL);
		g_autoptr(Profile) right = select_from(seed, inside, NULL);

		assert_is_sum(left, &right, 1);
	}
}

static void rows_of_any_keys_add_up_to_the_whole(void **state G_GNUC_UNUSED)
{
	static const char *const keys[] = { "function", "file",	     "binary",	  "kind",
					    "pid(2)",	"time(5ns)", "leaf.file", "host" };

	for (guint32 seed = 0; seed < SEEDS; seed++) {
		const char *chosen[] = { keys[seed % 4 * 2], keys[seed / 4 % 4 * 2 + 1], NULL };
		g_autofree char *by = g_strjoinv(",", (char **)chosen);
		g_autoptr(Profile) whole = select_from(seed, NULL, NULL);
		g_autoptr(Profile) grouped = select_from(seed, NULL, by);
		g_autoptr(FunctionTable) table = function_table_create(grouped, grouped->series->pdata[0],
								       &(struct view){ .keys = chosen }, NULL);
		guint64 sum = 0;

		for (guint i = 0; i < table->rows->len; i++)
			sum += g_array_index(table->rows, struct function_row, i).self.weight;
		assert_int_equal(sum, summary_of(whole, whole->series->pdata[0]).total.weight);
	}
}

/* Children lie within their parent, and only frames are tested below a STACK. */
static void assert_well_formed(const struct query_node *node, gboolean in_frame)
{
	assert_true(node->span.first < node->span.end && node->span.end <= strlen(node->span.source->text));
	assert_false(in_frame && node->kind == QUERY_STACK);
	if (node->kind == QUERY_COMPARISON)
		assert_int_equal(node->comparison.field >= FIELD_FUNCTION, in_frame);

	for (guint i = 0; i < node->children->len; i++) {
		const struct query_node *child = node->children->pdata[i];

		assert_true(child->span.first >= node->span.first && child->span.end <= node->span.end);
		assert_well_formed(child, in_frame || node->kind == QUERY_STACK);
	}
}

/* A valid condition with a few pieces cut out or put in. */
static char *damaged_condition(guint32 seed)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	g_autofree char *valid =
		seed % 8 ? random_condition(seed, &(struct sample){ 0 }, NULL) : g_strdup("time(1m),a");
	struct writer writer = { random, g_string_new(valid), NULL };

	for (guint edits = 1 + pick(random, 2); edits; edits--) {
		guint32 at = pick(random, writer.text->len + 1), length = pick(random, 12);

		if (pick(random, 2))
			g_string_erase(writer.text, at, MIN(length, writer.text->len - at));
		else
			g_string_insert(writer.text, at,
					CHOOSE(&writer, "(", ")", "\"", "'", "\\", ",", "\n", "\xff", "é", "\x1b",
					       " not ", " in ", " calls ", "leaf.", "has(", "has(a) or ", "=~", "!",
					       "9999999999999999999", ".", "-", "@", "\xef\xbb\xbf", "2025-02-30 ",
					       "|"));
	}
	return g_string_free(writer.text, FALSE);
}

static void any_text_gives_a_sound_tree_or_a_placed_error(void **state G_GNUC_UNUSED)
{
	guint counts[2] = { 0 };

	for (guint32 seed = 0; seed < 20 * SEEDS; seed++) {
		g_autofree char *text = damaged_condition(seed);
		g_autoptr(Query) query = query_create();
		g_autoptr(GError) error = NULL;
		gboolean is_valid = (seed % 8 ? query_add_where : query_add_keys)(query, "text", text, &error);

		counts[is_valid]++;
		if (!is_valid) {
			assert_true(g_error_matches(error, KSTROBE_ERROR, KSTROBE_ERROR_USAGE));
			assert_non_null(strstr(error->message, "column "));
			assert_true(query->fault.first <= query->fault.end && query->fault.end <= strlen(text));
		} else if (query->where) {
			g_autoptr(Profile) profile = random_profile(seed, 3);
			g_autofree guint8 *matches = match_entries(query, profile, START_NS, NULL);

			assert_non_null(matches);
			assert_well_formed(query->where, FALSE);
		}
	}
	assert_true(counts[FALSE] > 100 && counts[TRUE] > 100);
}

static void numbers_are_read_to_their_last_digit(void **state G_GNUC_UNUSED)
{
	static const struct {
		const char *text;
		gint64 number;
	} good[] = { { "9007199254740993", 9007199254740993 },
		     { "-9223372036854775808", G_MININT64 },
		     { "1.5ms", 1500000 },
		     { "50 MS", 50000000 },
		     { "2µs", 2000 },
		     { "5m", 300000000000 },
		     { "5M", 5000000 },
		     { "4KiB", 4096 },
		     { "1.1kB", 1126 },
		     { "2.0", 2 },
		     { "0xffffffffffffffff", -1 },
		     { "+.5k", 500 } };
	static const char *const bad[] = { "",
					   "-",
					   ".",
					   "ms",
					   "1.5",
					   "1.2.3s",
					   "1e3",
					   "--1",
					   "1-2",
					   "9223372036854775808",
					   "9999999999999999999999d",
					   "0x",
					   "5 parsecs" };
	gint64 number;

	for (gsize i = 0; i < G_N_ELEMENTS(good); i++) {
		assert_true(quantity_parse_exact(good[i].text, &number));
		assert_int_equal(number, good[i].number);
	}
	for (gsize i = 0; i < G_N_ELEMENTS(bad); i++)
		assert_false(quantity_parse_exact(bad[i], &number));
}

/* Otherwise memory would grow with the number of batches. */
static void batches_between_two_bounds_share_their_entries(void **state G_GNUC_UNUSED)
{
	g_autoptr(Selection) selection =
		selection_create((char *[]){ "time >= 40ns or pid == 1", NULL }, NULL, TRUE, NULL);
	g_autoptr(Profile) sum = profile_create(), one = random_batch(1, 0);

	for (guint number = 0; number < 100; number++) {
		g_autoptr(Profile) batch = random_batch(1, 0);

		batch->start_unix_ns += 4 * number;
		selection_mark(selection, batch);
		profile_merge(sum, batch);
	}
	assert_int_equal(((struct series *)sum->series->pdata[0])->entries->len,
			 2 * ((struct series *)one->series->pdata[0])->entries->len);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_condition_keeps_what_a_plain_evaluator_does),
		cmocka_unit_test(a_condition_and_its_negation_make_the_whole),
		cmocka_unit_test(de_morgans_laws_hold),
		cmocka_unit_test(rows_of_any_keys_add_up_to_the_whole),
		cmocka_unit_test(any_text_gives_a_sound_tree_or_a_placed_error),
		cmocka_unit_test(numbers_are_read_to_their_last_digit),
		cmocka_unit_test(batches_between_two_bounds_share_their_entries),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
