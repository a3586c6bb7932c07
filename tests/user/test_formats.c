// SPDX-License-Identifier: GPL-2.0
/* Writing profiles and reading them back, whole and damaged. */
#include <sys/mman.h>
#include <unistd.h>

#include "lib/batch.h"
#include "lib/format/format.h"
#include "lib/protobuf.h"
#include "lib/read/files.h"
#include "lib/read/input.h"
#include "lib/read/pprof.h"
#include "tests/user/profiles.h"

#define BATCHES 3

struct batch_file {
	Profile *batches[BATCHES];
	gsize ends[BATCHES];
	GByteArray *bytes;
};

/* One file in memory serves all tests, and the programs that they start. */
static const char *file_with(const void *data, gsize size)
{
	static char path[64];
	static int fd = -1;

	if (fd < 0)
		fd = memfd_create("profile", MFD_CLOEXEC);
	g_snprintf(path, sizeof(path), "/proc/%d/fd/%d", getpid(), fd);
	assert_int_equal(ftruncate(fd, 0), 0);
	assert_int_equal(pwrite(fd, data, size, 0), size);
	return path;
}

static Profile *read_bytes(const void *data, gsize size)
{
	g_autoptr(GError) error = NULL;
	Profile *profile = read_files((const char *const[]){ file_with(data, size), NULL }, &error);

	assert_true(!profile != !error);
	return profile;
}

static GString *write_as(const char *name, const Profile *profile)
{
	const struct format *format = format_find(name, 0);
	struct report report = { .profile = profile, .series = profile->series, .view.lines = TRUE };
	g_autofree char *text = NULL;
	gsize size;
	FILE *out = open_memstream(&text, &size);

	report.view.keys = (const char *const[]){ LABEL_THREAD, KEY_FUNCTION, NULL };
	assert_true(format->write(&report, out, NULL));
	fclose(out);
	return g_string_new_len(text, (gssize)size);
}

static void append_batch(GByteArray *bytes, const Profile *profile, gboolean framed)
{
	g_autoptr(GBytes) plain = batch_encode(profile);
	g_autoptr(GBytes) piece = framed ? batch_compress(plain) : g_bytes_ref(plain);

	g_byte_array_append(bytes, g_bytes_get_data(piece, NULL), g_bytes_get_size(piece));
}

static void batch_file_init(struct batch_file *file, gboolean framed)
{
	file->bytes = g_byte_array_new();
	for (gsize i = 0; i < BATCHES; i++) {
		file->batches[i] = random_profile(i, 4);
		append_batch(file->bytes, file->batches[i], framed);
		file->ends[i] = file->bytes->len;
	}
}

static void batch_file_deinit(struct batch_file *file)
{
	for (gsize i = 0; i < BATCHES; i++)
		profile_destroy(file->batches[i]);
	g_byte_array_unref(file->bytes);
}

static void a_batch_comes_back_as_it_was(void **state G_GNUC_UNUSED)
{
	for (guint32 seed = 0; seed < SEEDS; seed++) {
		g_autoptr(Profile) profile = random_profile(seed, 30);
		g_autoptr(GByteArray) file = g_byte_array_new();
		g_autoptr(GBytes) before = NULL, after = NULL;
		g_autoptr(Profile) copy = NULL;
		struct series *series = profile->series->pdata[0];

		series_add_loss(series, "ring_full", seed, seed * 7ULL);
		profile_add_notice(profile, "a notice");
		profile->start_unix_ns = -(gint64)seed;
		series->throttled = series->period = series->frequency_hz = seed;

		append_batch(file, profile, seed % 2 != 0);
		copy = read_bytes(file->data, file->len);
		assert_is_sum(copy, &profile, 1);

		series = copy->series->pdata[0];
		assert_int_equal(series->losses->len, seed != 0);
		assert_int_equal(series->throttled + series->period + series->frequency_hz, 3ULL * seed);
		assert_int_equal(copy->start_unix_ns, -(gint64)seed);
		assert_string_equal(copy->notices->pdata[0], "a notice");

		before = batch_encode(profile);
		after = batch_encode(copy);
		assert_true(g_bytes_equal(before, after));
	}
}

static void zstd_and_protocs_library_read_our_file(void **state G_GNUC_UNUSED)
{
	g_autoptr(Profile) profile = profile_create();
	g_autoptr(GByteArray) file = g_byte_array_new();
	struct series *series = profile_add_series(profile, "cpu", "timer", UNIT_NANOSECONDS, "module");
	const char *const names[] = { "main", "left", "right" };
	g_autofree char *command = NULL, *output = NULL;
	int status;

	for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
		struct location location = { .line = profile_add_named_line(profile, names[i]) };
		guint32 stack = profile_add_stack(profile, i ? 1 : 0, profile_add_location(profile, location));

		series_add_entry(series, (struct entry){ .stack = stack, .weight = (i + 1) << 32, .samples = i + 1 });
	}
	append_batch(file, profile, TRUE);
	series_add_entry(series, (struct entry){ .stack = 1, .weight = 1, .samples = 1 });
	append_batch(file, profile, TRUE);

	command = g_strconcat("/usr/bin/python3 tests/user/batches.py ", file_with(file->data, file->len), NULL);
	assert_true(g_spawn_command_line_sync(command, &output, NULL, &status, NULL));
	assert_int_equal(status, 0);
	assert_string_equal(output, "timer main 4294967296 1\n"
				    "timer left main 8589934592 2\n"
				    "timer right main 12884901888 3\n"
				    "timer main 4294967297 2\n"
				    "timer left main 8589934592 2\n"
				    "timer right main 12884901888 3\n");
}

static void pprof_comes_back_as_it_was(void **state G_GNUC_UNUSED)
{
	for (guint32 seed = 0; seed < SEEDS; seed++) {
		g_autoptr(Profile) profile = random_profile(seed, 30);
		g_autoptr(GString) pprof = write_as("pprof", profile);
		g_autoptr(Profile) copy = read_bytes(pprof->str, pprof->len);

		assert_is_sum(copy, &profile, 1);
	}
}

static gboolean has_line(const GString *text, const char *line)
{
	g_auto(GStrv) lines = g_strsplit(text->str, "\n", -1);

	return g_strv_contains((const char *const *)lines, line);
}

static void folded_comes_back_as_it_was(void **state G_GNUC_UNUSED)
{
	for (guint32 seed = 0; seed < SEEDS; seed++) {
		g_autoptr(Profile) profile = random_profile(seed, 30);
		g_autoptr(GString) before = write_as("folded", profile);
		g_autoptr(Profile) copy = read_bytes(before->str, before->len);
		g_autoptr(GString) after = write_as("folded", copy);
		g_auto(GStrv) lines = g_strsplit(before->str, "\n", -1);

		assert_true(before->len > 0);
		assert_int_equal(before->len, after->len);
		for (char **line = lines; *line; line++)
			assert_true(has_line(after, *line));
	}
}

static void cut_at_every_length(gboolean framed)
{
	struct batch_file file;
	gsize whole = 0;

	batch_file_init(&file, framed);
	for (gsize length = 0; length <= file.bytes->len; length++) {
		g_autoptr(Profile) sum = read_bytes(file.bytes->data, length);
		gboolean is_clean = length == file.ends[whole];

		whole += is_clean;
		if (!whole) {
			assert_null(sum);
			continue;
		}
		assert_is_sum(sum, file.batches, whole);
		assert_int_equal(sum->notices->len, !is_clean);
	}
	batch_file_deinit(&file);
}

static void a_file_cut_anywhere_gives_its_whole_batches(void **state G_GNUC_UNUSED)
{
	cut_at_every_length(TRUE);
}

static void a_stream_cut_anywhere_gives_its_whole_batches(void **state G_GNUC_UNUSED)
{
	cut_at_every_length(FALSE);
}

static void a_flipped_byte_costs_one_batch_at_most(void **state G_GNUC_UNUSED)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct batch_file file;
	gsize hit = 0;

	batch_file_init(&file, TRUE);
	for (gsize at = 0; at < file.bytes->len; at++) {
		guint8 flip = pick(random, 255) + 1;
		g_autoptr(Profile) sum = NULL;

		hit += at == file.ends[hit];
		file.bytes->data[at] ^= flip;
		sum = read_bytes(file.bytes->data, file.bytes->len);
		file.bytes->data[at] ^= flip;

		/* A few bits of a frame mean nothing. */
		assert_non_null(sum);
		if (sum->notices->len)
			assert_is_sum(sum, (Profile *[]){ file.batches[(hit + 1) % 3], file.batches[(hit + 2) % 3] },
				      2);
		else
			assert_is_sum(sum, file.batches, BATCHES);
	}
	batch_file_deinit(&file);
}

/* Whatever a decoder accepts, every format must cope with. The sanitizers judge that. */
static void mutate(Profile *(*decode)(const guint8 *, gsize, GError **), const guint8 *message, gsize size)
{
	static const char *const formats[] = { "top", "tree", "folded", "json", "pprof", "html" };
	g_autoptr(GRand) random = g_rand_new_with_seed(2);
	guint accepted = 0, rounds = 5000;

	for (guint round = 0; round < rounds; round++) {
		g_autofree guint8 *copy = g_memdup2(message, size);
		g_autoptr(GError) error = NULL;
		g_autoptr(Profile) profile = NULL;

		for (guint32 changes = pick(random, 3) + 1; changes; changes--) {
			guint32 at = pick(random, size);

			copy[at] = pick(random, round % 2 ? 256 : 12);
		}
		profile = decode(copy, size, &error);
		assert_true(!profile != !error);
		if (profile && profile->series->len)
			g_string_free(write_as(formats[accepted++ % G_N_ELEMENTS(formats)], profile), TRUE);
	}
	assert_in_range(accepted, rounds / 50, rounds - rounds / 50);
}

static void mutated_batches_are_refused_or_safe(void **state G_GNUC_UNUSED)
{
	g_autoptr(Profile) profile = random_profile(3, 8);
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	guint64 size;
	gsize header;

	append_batch(bytes, profile, FALSE);
	header = varint_read(bytes->data, bytes->len, &size);
	mutate(batch_decode, bytes->data + header, size);
}

static void mutated_pprof_is_refused_or_safe(void **state G_GNUC_UNUSED)
{
	g_autoptr(Profile) profile = random_profile(3, 8);
	g_autoptr(GString) gzipped = write_as("pprof", profile);
	g_autoptr(Input) input = input_open(file_with(gzipped->str, gzipped->len), NULL);
	gsize size;
	const guint8 *message = input_peek(input, PPROF_MAX_BYTES, &size);

	mutate(pprof_decode, message, size);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_batch_comes_back_as_it_was),
		cmocka_unit_test(zstd_and_protocs_library_read_our_file),
		cmocka_unit_test(pprof_comes_back_as_it_was),
		cmocka_unit_test(folded_comes_back_as_it_was),
		cmocka_unit_test(a_file_cut_anywhere_gives_its_whole_batches),
		cmocka_unit_test(a_stream_cut_anywhere_gives_its_whole_batches),
		cmocka_unit_test(a_flipped_byte_costs_one_batch_at_most),
		cmocka_unit_test(mutated_batches_are_refused_or_safe),
		cmocka_unit_test(mutated_pprof_is_refused_or_safe),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
