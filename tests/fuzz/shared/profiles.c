// SPDX-License-Identifier: GPL-2.0
#include "tests/fuzz/shared/profiles.h"

#include <jansson.h>
#include <unistd.h>

#include "lib/batch.h"
#include "lib/presenter.h"
#include "tests/fuzz/shared/harness.h"

struct amount fuzz_series_total(const struct series *series)
{
	struct amount total = {};

	for (guint i = 0; i < series->entries->len; i++) {
		const struct entry *entry = &g_array_index(series->entries, struct entry, i);

		amount_add(&total, (struct amount){ entry->weight, entry->samples });
	}
	return total;
}

struct amount fuzz_total(const Profile *profile)
{
	struct amount total = {};

	for (guint i = 0; i < profile->series->len; i++)
		amount_add(&total, fuzz_series_total(profile->series->pdata[i]));
	return total;
}

static void check_batch(const Profile *profile)
{
	g_autoptr(GBytes) packed = batch_pack(profile);
	g_autoptr(GError) error = NULL;
	g_autoptr(Profile) copy = batch_decode(g_bytes_get_data(packed, NULL), g_bytes_get_size(packed), &error);

	g_assert_no_error(error);
	g_assert_cmpuint(copy->series->len, ==, profile->series->len);
	g_assert_cmpuint(fuzz_total(copy).weight, ==, fuzz_total(profile).weight);
	g_assert_cmpuint(fuzz_total(copy).samples, ==, fuzz_total(profile).samples);

	profile_merge(copy, profile);
	g_assert_cmpuint(fuzz_total(copy).weight, <=, 2 * fuzz_total(profile).weight);
}

void fuzz_check_json(const char *text, gsize size)
{
	json_error_t fault;
	json_t *json = json_loadb(text, size, JSON_DECODE_INT_AS_REAL, &fault);

	if (!json)
		g_error("a report is not JSON: %s", fault.text);
	json_decref(json);
}

static void check_pprof(const char *bytes, gsize size)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Profile) copy = NULL;

	fuzz_file((const guint8 *)bytes, size);
	copy = read_files((const char *const[]){ fuzz_file_path(), NULL }, &error);
	g_assert_no_error(error);
}

static void check_text(const char *text, gsize size)
{
	g_assert_true(g_utf8_validate_len(text, size, NULL));
	g_assert_null(memchr(text, '\033', size));
}

static const struct trial {
	const char *format;
	void (*check)(const char *report, gsize size);
	const char *function, *by;
} trials[] = {
	{ "top", .check = check_text },
	{ "tree", .check = check_text },
	{ "callers", .check = check_text, .function = "main" },
	{ "folded", .check = check_text },
	{ "json", .check = fuzz_check_json },
	{ "pprof", .check = check_pprof },
	{ "html", .check = check_text },
	{ "latency", .check = check_text },
	{ "trace", .check = fuzz_check_json },
	{ "survey", .check = fuzz_check_json },
	{ "graph", .check = NULL },
	{ "timeline", .check = NULL },
	{ "json", .check = fuzz_check_json, .by = "time(7ms),pid(3),leaf.line" },
};

static void check_report(Profile *profile, const struct trial *trial, gboolean lines)
{
	g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
	g_auto(Presenter) presenter = { .format_name = g_strdup(trial->format),
					.function = g_strdup(trial->function),
					.by = trial->by ? g_strsplit(trial->by, ",", -1) : NULL,
					.lines = lines,
					.is_served = TRUE,
					.notices = notices };
	g_autoptr(GError) error = NULL;
	char *report;
	gsize size;
	FILE *out = open_memstream(&report, &size);
	gboolean is_shown;

	g_assert_true(presenter_prepare(&presenter, NULL));
	selection_mark(presenter.selection, profile);
	is_shown = presenter_show(&presenter, profile, out, &error);
	fclose(out);
	if (fuzz_outcome(is_shown, error) && trial->check)
		trial->check(report, size);
	free(report);
}

void fuzz_check_profile(Profile *profile, gsize choice)
{
	check_batch(profile);
	check_report(profile, &trials[choice % G_N_ELEMENTS(trials)], choice / G_N_ELEMENTS(trials) % 2 != 0);
}

/* A name with a space in front is inlined into the one before it. */
static guint32 add_example_stack(Profile *profile, const char *const *names)
{
	guint32 stack = 0, line = 0;

	for (; *names; names++) {
		const char *name = *names + (**names == ' ');
		struct location location = { .kind = *name == '['		       ? FRAME_MARKER
						     : g_str_has_prefix(name, "ksys_") ? FRAME_KERNEL
										       : FRAME_NATIVE };
		struct function function = { .name = profile_add_string(profile, name),
					     .file = profile_add_string(profile, line ? "/src/ssl.h" : "/src/app.c") };

		line = profile_add_line(
			profile, (struct line){ profile_add_function(profile, function), strlen(name), line, 1 });
		if (names[1] && *names[1] == ' ')
			continue;
		location.line = line;
		location.binary = profile_add_binary(
			profile, (struct binary){ .path = profile_add_string(profile, "/usr/bin/app") });
		stack = profile_add_stack(profile, stack, profile_add_location(profile, location));
		line = 0;
	}
	return stack;
}

Profile *fuzz_example_profile(void)
{
	static const char *const stacks[][6] = {
		{ "main", "serve", " ssl_read", "read", "ksys_read" },
		{ "main", "mid", " wrap", " hot", "leaf" },
		{ "main", "other", FRAME_WOKEN_BY, "std::vector<int>::push_back(int const&)" },
		{ FRAME_INCOMPLETE, "malloc" },
		{ NULL },
	};
	Profile *profile = profile_create();
	struct series *series = profile_add_series(profile, PROFILER_CPU, "timer", UNIT_NANOSECONDS, "module");

	profile->start_unix_ns = 1700000000000000000;
	profile->duration_ns = 10000000000;
	for (guint i = 0; i < G_N_ELEMENTS(stacks); i++) {
		const struct label labels[] = {
			{ profile_add_string(profile, LABEL_PID), LABEL_IS_NUMBER, 12 + i / 2 },
			{ profile_add_string(profile, LABEL_SERVICE), profile_add_string(profile, "nginx"), 0 },
			{ profile_add_string(profile, LABEL_STATE), profile_add_string(profile, STATE_BLOCKED), 0 },
			{ profile_add_string(profile, LABEL_LATENCY), LABEL_IS_NUMBER, i ? G_MININT64 : G_MAXINT64 },
		};

		series_add_entry(series, (struct entry){ .stack = add_example_stack(profile, stacks[i]),
							 .label_set = profile_add_label_set(
								 profile, labels, G_N_ELEMENTS(labels) - i / 2),
							 .weight = 1U << i,
							 .samples = 1 });
	}
	return profile;
}
