// SPDX-License-Identifier: GPL-2.0
/*
 * A byte of flags, one that picks a report, and then a ring with hits and sums for one script. This file counts them
 * too, and the script's batches must agree with it.
 */
#include "daemon/capture/clock.h"
#include "daemon/script/run.h"
#include "lib/merge.h"
#include "tests/fuzz/script_ring/kernel.c" /* NOLINT(bugprone-suspicious-include) */
#include "tests/fuzz/shared/harness.h"
#include "tests/fuzz/shared/processes.h"
#include "tests/fuzz/shared/profiles.h"
#include "tests/fuzz/shared/ring.h"

#define FRONT_BYTES 2
#define MAP_KEYS    4
#define MAP_BYTES   8192
/* Of a pause's choice, the bits from here up are hits that were lost. */
#define LOST_SHIFT 8

enum {
	IN_JSON = 1 << 0,
	UNATTENDED = 1 << 1,
};

/* The first event, and the first probes. */
enum {
	SOURCE_PROFILE
};

enum {
	PROBE_SUMMED,
	PROBE_KEYED,
	PROBE_EACH,
	PROBE_STACKED,
};

static const char text[] =
	"profile:ms:1 { @ticks[kstack(2), ustack(2)] = count(); }\n"
	"software:faults:1 { @faults[comm, pid] = count(); @last = nsecs; }\n"
	"kprobe:summed { @bytes = sum(arg0 & 255); @sizes = hist(arg0); @least = min((int64)arg0); @calls++; }\n"
	"kprobe:keyed { @keyed[comm, str(arg1)] = stats((int32)arg0); @steps[func] = lhist(arg0, 0, 4, 2); }\n"
	"kprobe:each { @each[comm, arg0] = count(); @most[tid, cgroup, cpu] = max(elapsed); }\n"
	"kprobe:stacked { @stacked[ustack, kstack] = count(); }\n"
	"kprobe:printed { printf(\"%-9.5s %c %s %s %#x\\n\", str(arg0), arg1, strftime(\"%T.%f\", arg2),\n"
	"                        str(arg0, arg3), arg1); time(); print(comm); }\n"
	"kprobe:joined { join(arg0); }\n"
	"kprobe:named { @where[usym(arg0), ksym(arg1)] = ustack; printf(\"%s\", kstack); }\n"
	"kprobe:paired { @path[tid] = arg0; }\n"
	"kretprobe:paired /@path[tid]/ { @opened[tid] = str(@path[tid]); if (retval) { delete(@path[tid]); } }\n"
	"kprobe:quit { exit(); }\n"
	"interval:ms:3 { print(@keyed, 2, 3); clear(@keyed); zero(@sizes); }\n";

static ScriptRun *run;
static Profile *batches;
static GHashTable *thread_names; /* of the hits for @each, as strings of the batches */

static struct counts {
	guint64 summed, bytes, keyed, each, stacked, profiled_ns, lost;
	gboolean is_unheard_of; /* a weight that would take a module years to reach */
} counts;

static void count_hit(const struct kstrobe_sample *sample, const struct kstrobe_probe_hit *hit)
{
	const guint64 *size = fuzz_hit_numbers(hit, 1);

	if (hit->probe == PROBE_SUMMED) {
		counts.summed += sample->weight;
		counts.bytes += size ? sample->weight * (*size & 255) : 0;
	}
	counts.keyed += hit->probe == PROBE_KEYED ? sample->weight : 0;
	counts.stacked += hit->probe == PROBE_STACKED ? sample->weight : 0;
	if (hit->probe == PROBE_EACH && !script_run_has_exited(run)) {
		g_autofree char *name = g_strndup(sample->task.name, sizeof(sample->task.name));

		g_hash_table_add(thread_names, GUINT_TO_POINTER(profile_add_string(batches, name)));
		counts.each++;
	}
}

static void on_sample(struct kstrobe_sample *sample, const struct capture_handlers *handlers)
{
	const struct kstrobe_probe_hit *hit = sample_section(sample, KSTROBE_SECTION_PROBE, sizeof(*hit));

	counts.is_unheard_of |= sample->weight >> 48 != 0;
	if (hit && hit->probe < script_run_capture(run)->probes->len)
		count_hit(sample, hit);
	else if (sample->record.source == SOURCE_PROFILE && !script_run_has_exited(run))
		counts.profiled_ns += sample->weight;
	handlers->sample(handlers->data, sample, 0);
}

static void take_batch(void)
{
	g_autoptr(Profile) batch = script_run_take_batch(run);

	profile_merge(batches, batch);
}

/* A file is always readable, so the step does not wait. */
static void on_pause(guint choice)
{
	Capture *capture = script_run_capture(run);

	counts.lost += choice >> LOST_SHIFT;
	fuzz_kernel_lose(capture, choice >> LOST_SHIFT);
	fuzz_processes_change(capture->processes, choice);
	script_run_step(run, fuzz_empty_file());
	if (choice & FUZZ_PAUSE_ENDS_WINDOW)
		take_batch();
}

/* Whatever a traced program has in its strings, it cannot steer a terminal. */
static void check_text(void *unused G_GNUC_UNUSED, const char *output, gsize length)
{
	g_assert_true(g_utf8_validate_len(output, length, NULL));
	for (const char *at = output; at < output + length; at = g_utf8_next_char(at))
		g_assert_true(*at == '\n' || !g_unichar_iscntrl(g_utf8_get_char(at)));
}

static void check_json_lines(void *unused, const char *output, gsize length)
{
	check_text(unused, output, length);
	for (const char *line = output, *end; line < output + length; line = end + 1) {
		end = memchr(line, '\n', output + length - line);
		g_assert_nonnull(end);
		fuzz_check_json(line, end - line);
	}
}

static const struct series *series_of(const char *map)
{
	for (guint i = 0; i < batches->series->len; i++)
		if (g_str_equal(((const struct series *)batches->series->pdata[i])->event, map))
			return batches->series->pdata[i];
	g_error("the batches lack %s", map);
}

static guint64 count_lost(const char *map, const char *cause)
{
	const GArray *losses = series_of(map)->losses;

	for (guint i = 0; i < losses->len; i++)
		if (g_str_equal(g_array_index(losses, struct loss, i).cause, cause))
			return g_array_index(losses, struct loss, i).samples;
	return 0;
}

static guint64 count_added(const char *map)
{
	return fuzz_series_total(series_of(map)).samples + count_lost(map, "map_full") +
	       count_lost(map, "negative_sum");
}

static void check_counts(void)
{
	g_assert_cmpuint(count_added("@bytes"), ==, counts.summed);
	g_assert_cmpuint(count_added("@sizes"), ==, counts.summed);
	g_assert_cmpuint(count_added("@keyed"), ==, counts.keyed);
	g_assert_cmpuint(count_added("@steps"), ==, counts.keyed);
	g_assert_cmpuint(count_added("@each"), ==, counts.each);
	g_assert_cmpuint(count_added("@stacked"), ==, counts.stacked);
	g_assert_cmpuint(count_added("@ticks"), ==, counts.profiled_ns / NS_PER_MS);
	g_assert_cmpuint(count_lost("@each", "ring_full"), ==, counts.lost);
	g_assert_cmpuint(count_lost("@each", "missed_by_probe"), ==, counts.lost);
	if (!count_lost("@bytes", "map_full"))
		g_assert_cmpuint(fuzz_series_total(series_of("@bytes")).weight, ==, counts.bytes);
}

static void check_thread_names(void)
{
	const GArray *entries = series_of("@each")->entries;

	for (guint i = 0; i < entries->len; i++) {
		guint32 labels = g_array_index(entries, struct entry, i).label_set;
		guint32 name = profile_add_string(batches, profile_label_text(batches, labels, LABEL_THREAD));

		g_assert_true(g_hash_table_contains(thread_names, GUINT_TO_POINTER(name)));
	}
}

static Knowledge *find_knowledge(void)
{
	static Knowledge knowledge;

	if (!knowledge.kernel)
		knowledge = (Knowledge){ .symbolizer = symbolizer_create(), .kernel = fuzz_kernel_symbols() };
	return &knowledge;
}

/* With a process named, the capture does not read all of the machine's. */
static ScriptRun *start_run(Script *script, guint flags)
{
	g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
	const struct script_run_options options = {
		.style = flags & IN_JSON ? &script_json_style : &script_text_style,
		.write = flags & IN_JSON ? check_json_lines : check_text,
		.map_keys = MAP_KEYS,
		.map_bytes = MAP_BYTES,
		.batch_name = "",
		.service = "fuzz",
		.knowledge = find_knowledge(),
		.pids = g_array_append_vals(pids, &(pid_t){ (pid_t)fuzz_pid(1) }, 1),
		.budget_ppm = KSTROBE_DEFAULT_BUDGET_PPM,
		.is_unattended = !!(flags & UNATTENDED),
	};
	g_autoptr(GError) error = NULL;
	ScriptRun *started = script_run_create(script, &options, &error);

	g_assert_no_error(error);
	return started;
}

/* Its notices would fill the log. The sanitizers write to the descriptor. */
static void finish_run(void)
{
	static FILE *nowhere;
	FILE *log = stderr;
	gboolean has_finished;

	stderr = nowhere = nowhere ?: fopen("/dev/null", "we");
	has_finished = script_run_finish(run, NULL);
	stderr = log;
	g_assert_true(has_finished);
}

void fuzz_one(const guint8 *bytes, gsize size)
{
	g_autoptr(Script) script = NULL;
	const Capture *capture;

	if (size <= FRONT_BYTES)
		return;
	script = script_parse("fuzz", text, NULL, NULL);
	run = start_run(script, bytes[0]);
	capture = script_run_capture(run);
	batches = profile_create();
	thread_names = g_hash_table_new(NULL, NULL);
	counts = (struct counts){};

	fuzz_ring_drain(bytes + FRONT_BYTES, size - FRONT_BYTES,
			(struct fuzz_reader){ capture->events->len, capture->handlers, on_sample, on_pause });
	finish_run();
	take_batch();
	if (!counts.is_unheard_of)
		check_counts();
	check_thread_names();
	fuzz_check_profile(batches, bytes[1]);

	g_clear_pointer(&thread_names, g_hash_table_unref);
	g_clear_pointer(&batches, profile_destroy);
	g_clear_pointer(&run, script_run_destroy);
}
